"""Where the SDK does something that one might not expect, our runtime does the same."""
# ruff: noqa: E501 (a line of C is easier to read whole)

import subprocess

import pytest
from conftest import DATA, need_program

from pulp_sim import Build, Target
from pulp_sim.sim.cluster import Cluster

OPEN = """struct pi_device cluster; struct pi_cluster_conf conf; struct pi_cluster_task task;
    pi_cluster_conf_init(&conf); pi_open_from_conf(&cluster, &conf); pi_cluster_open(&cluster);"""
SEND = "pi_cluster_send_task_to_cl(&cluster, pi_cluster_task(&task, work, 0))"
BUFFERS = "PI_L2 int far[40000] = {7}; PI_L1 int near[64];"
COPY = "pi_cl_dma_copy_t copy = {(uint32_t)far, (uint32_t)near, 0, 4, PI_CL_DMA_DIR_EXT2LOC, 0};"


def app(main, work="", before=""):
    return f'#include "pmsis.h"\n{before}\nint status;\nvoid work(void *arg) {{ {work} }}\nint main(void) {{ {main} return status; }}'


def on_cluster(work, before=BUFFERS):
    return app(f"{OPEN} {SEND};", work, before)


def held_by_each_core(count):
    each = f"""void each(void *arg) {{ pi_cl_dma_cmd_t copies[{count}];
        for (int n = 0; n < {count}; n++)
            pi_cl_dma_cmd((uint32_t)far, (uint32_t)&near[pi_core_id() * 4 + n], 4, PI_CL_DMA_DIR_EXT2LOC, &copies[n]);
        for (int n = 0; n < {count}; n++) pi_cl_dma_cmd_wait(&copies[n]); }}"""
    return on_cluster("pi_cl_team_fork(8, each, 0);", BUFFERS + each)


SOUND = {
    "16 counters among 8 cores": held_by_each_core(2),
    "the id goes over ext": on_cluster(
        COPY + "pi_cl_dma_memcpy(&copy); status = copy.ext > 15; pi_cl_dma_wait(&copy);"
    ),
    "only configured events count": on_cluster(
        "pi_perf_conf(1 << PI_PERF_INSTR); pi_perf_reset(); pi_perf_start(); status = *(volatile int *)near; pi_perf_stop();"
        "status = pi_perf_read(PI_PERF_LD) || !pi_perf_read(PI_PERF_INSTR) || !pi_perf_read(PI_PERF_CYCLES);"
    ),
    "blocks come in units of 8": app(
        OPEN + "char *a = pi_cl_l1_malloc(0, 1), *b = pi_cl_l1_malloc(0, 3); status = ((int)a | (int)b) & 7;"
        "int n = 2; while (pi_cl_l1_malloc(0, 1)) n++; status |= n != 8192; pi_cl_l1_free(0, a, 8);"
    ),
    "a split heap has no large block": app(
        OPEN + "void *a = pi_cl_l1_malloc(0, 30000); pi_cl_l1_malloc(0, 8); pi_cl_l1_free(0, a, 30000);"
        "status = pi_cl_l1_malloc(0, 40000) || !pi_cl_l1_malloc(0, 30000);"
    ),
    "very many small blocks": app(
        "for (int n = 0; n < 30000; n++) { int *block = pi_l2_malloc(16); block[3] = n; }"
    ),
    "sections in L1": app(
        "status = ((int)&a | (int)&b | (int)&c) >> 24 != 0x10;",
        before="".join(
            f'__attribute__((section("{s}"))) int {v};'
            for v, s in zip("abc", [".bss_l1", ".l1cluster_g.x", ".heapsram.y"], strict=True)
        ),
    ),
    "opening reloads L1": app(
        f"{OPEN} {SEND}; pi_cl_l1_malloc(0, 40000); pi_cluster_close(&cluster); pi_cluster_open(&cluster);"
        "status = value != 4 || !pi_cl_l1_malloc(0, 60000);",
        "value = 5;",
        "PI_L1 int value = 4;",
    ),
    "printf counts": app(
        'int n; char c; printf("%3d.%n%s%hhn", 1, &n, "ab", &c); status = n != 4 || c != 6;'
    ),
    "tasks run in order": app(
        OPEN + "struct pi_cluster_task second; pi_task_t one, two;"
        "pi_cluster_send_task_to_cl_async(&cluster, pi_cluster_task(&task, work, (void *)1), pi_task_callback(&one, called, 0));"
        "pi_cluster_send_task_to_cl_async(&cluster, pi_cluster_task(&second, work, (void *)2), pi_task_block(&two));"
        "pi_task_wait_on(&two); pi_task_push(&one); pi_yield(); status = digits != 12 || calls != 2;",
        "digits = 10 * digits + (int)arg;",
        "int digits, calls; void called(void *arg) { calls++; }",
    ),
}
FAULTY = {
    "24 counters among 8 cores": ("deadlock", "16 counters", held_by_each_core(3)),
    "leaving what was not entered": ("api-misuse", "not entered", on_cluster("pi_cl_team_critical_exit();")),
    "a wait without a start": ("api-misuse", "never started", on_cluster("pi_cl_dma_cmd_t none = {0}; pi_cl_dma_cmd_wait(&none);")),
    "a wait on a merged handle": (
        "api-misuse",
        "gets no id",
        on_cluster(COPY + "pi_cl_dma_copy_t next = copy; next.merge = 1; next.loc += 4; pi_cl_dma_memcpy(&copy); pi_cl_dma_memcpy(&next); pi_cl_dma_wait(&next);"),
    ),
    "a descriptor used again": (
        "api-misuse",
        "set `ext` again",
        on_cluster(COPY + "for (int n = 0; n < 2; n++) { pi_cl_dma_memcpy(&copy); pi_cl_dma_wait(&copy); }"),
    ),
    "a 2D size of 18 bits": (
        "dma-hazard",
        "to 17 bits",
        on_cluster("pi_cl_dma_cmd_t c; pi_cl_dma_cmd_2d((uint32_t)far, (uint32_t)near, 131080, 8, 4, 1, &c); pi_cl_dma_cmd_wait(&c);"),
    ),
    "the DMA from the controller": ("api-misuse", "only cluster cores", app(OPEN + COPY + "pi_cl_dma_memcpy(&copy); pi_cl_dma_wait(&copy);", before=BUFFERS)),
    "a cluster that was never opened": ("api-misuse", "not been opened", app(f"struct pi_device cluster; struct pi_cluster_task task; {SEND};")),
    "a block from before the opening": ("use-after-free", "freed", app(OPEN + "volatile int *old = pi_cl_l1_malloc(0, 8); pi_cluster_open(&cluster); *old = 1;")),
    "an event that never comes": ("deadlock", "waiting for an event", app("pi_task_t never; pi_task_wait_on(pi_task_block(&never));")),
}  # fmt: skip


@pytest.fixture
def run(write):
    def run(source, cc="clang", **options):
        with Cluster(Build(write("app.c", source), cc=cc), **options) as cluster:
            return cluster.run(raises=False)

    return run


@pytest.mark.parametrize("name", SOUND)
def test_what_works_on_the_chip(run, name):
    result = run(SOUND[name])
    assert (result.findings, result.warnings, result.value) == ([], [], 0)


@pytest.mark.parametrize("name", FAULTY)
def test_what_fails_on_the_chip(run, name):
    kind, words, source = FAULTY[name]
    (finding,) = run(source).findings
    assert (finding.kind, finding.file.endswith("app.c")) == (kind, True)
    assert words in " ".join([finding.message, *finding.notes])


def test_a_task_whose_stacks_do_not_fit_is_not_run(run):
    result = run(app(f"{OPEN} status = {SEND} != -1;", "status = 9;"), target=Target(l1=8192))
    assert result.ok
    assert "raise --l1 to 9K" in result.warnings[0].notes[0]


@pytest.mark.parametrize(("size", "kinds"), [(1900, []), (3000, ["controller-stack"])])
def test_a_main_that_needs_more_stack_than_the_sdk_gives_still_runs(run, size, kinds):
    result = run(app(f'volatile char large[{size}]; large[0] = 0;  __asm__ volatile("" : : "r"(large));'))
    assert (result.ok, [warning.kind for warning in result.warnings]) == (True, kinds)


@pytest.mark.parametrize("ending", ["", "exit(0);", "pmsis_exit(0);"])
def test_destructors_run_at_exit_last_first(run, cc, ending):
    destructors = "".join(
        f'__attribute__((destructor)) static void {name}(void) {{ puts("{name}"); }}' for name in "ab"
    )
    assert run(app(ending, before=destructors), cc).stdout == b"b\na\n"


@pytest.mark.parametrize("colons", [":", "::"])
def test_the_rules_read_the_sdks_variables(cli, write, tmp_path, colons):
    need_program("make")
    write("inc/mine.h", "#define THIRD 3")
    write("two.S", ".globl two\ntwo: li a0, SECOND\nret")
    write("three.c", '#include "mine.h"\nint three(void) { return THIRD + FOURTH; }')
    macros = "__riscv__ + __PULPOS2__ + (__PLATFORM__ == ARCHI_PLATFORM_GVSOC) + ARCHI_CLUSTER_NB_PE"
    header = '#include "pmsis/cluster/dma/cl_dma.h"\nint two(void), three(void);'
    write("one.c", app(f'printf("%d %d\\n", FIRST + two() + three(), {macros});', before=header))
    variables = (
        "PULP_APP = x\nPULP_APP_SRCS = one.c\nPULP_APP_ASM_SRCS = two.S\nPULP_SRCS = three.c\nAPP_INC = inc\n"
    )
    variables += "PULP_CFLAGS = -DFIRST=1\nPULP_APP_CFLAGS = -DSECOND=2\nCOMMON_CFLAGS = -DFOURTH=4\n"
    write("Makefile", f"{variables}include $(RULES_DIR)/pmsis_rules.mk\nclean{colons}\n\t@echo mine\n")
    rules = f"RULES_DIR={cli('rules-dir').stdout.strip()}"
    done = subprocess.run(
        ["make", "-s", "all", "run", "clean", rules], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "10 11\nmine\n", done.stderr
    assert not list(tmp_path.rglob("*.elf"))


def test_the_rules_ignore_spaces_and_comments_after_a_value(cli, write, tmp_path):
    need_program("make")
    write("one.c", app('printf("%d", pi_cl_cluster_nb_cores());'))
    variables = (
        "APP = t  # name\nBUILD_DIR = out \nAPP_SRCS = one.c \nPULP_SIM_CC = clang # x\nPULP_SIM_CORES = 4 \n"
    )
    write("Makefile", f"{variables}include $(RULES_DIR)/pmsis_rules.mk\n")
    rules = f"RULES_DIR={cli('rules-dir').stdout.strip()}"
    done = subprocess.run(["make", "-s", "run", rules], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.strip(), (tmp_path / "out" / "t.elf").exists()) == ("4", True), done.stderr


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("allocate_in_fork", ["race"]),
        ("own_stacks", ["stack-overflow"]),
        ("one_cluster_timer", []),
        ("size_set_early", []),
    ],
)
def test_the_cases_with_known_answers(cc, name, kinds):
    def found(flags):
        build = Build(DATA / "sdk" / f"{name}.c", cc=cc, cflags=f"-O3 -ffast-math {flags}")
        return [finding.kind for finding in Cluster(build).run(raises=False).findings]

    assert (found(""), found("-DFIXED")) == (kinds, [])


RESEND = "pi_cluster_send_task_to_cl(&cluster, &task);"
TAIL = "volatile char *p = pi_cl_l1_malloc(0, 60000); pi_cl_l1_free(0, (char *)p + 64, 59936);"
FORK = "pi_cl_team_fork(8, each, 0);"
TASKS_AND_HEAPS = {
    "sending fills in the task": (
        app(f"{OPEN} {SEND}; {RESEND} status = !task.stacks || task.stack_size != 2048 || task.slave_stack_size != 1024;"),
        [],
    ),
    "the stacks are one block": (
        app(OPEN + f"void *a = pi_cl_l1_malloc(0, 8000); pi_cl_l1_malloc(0, 50000); pi_cl_l1_free(0, a, 8000); status = {SEND} != -1;"),
        [],
    ),
    "stacks from before an open": (app(f"{OPEN} {SEND}; pi_cluster_open(&cluster); {RESEND}"), ["api-misuse"]),
    "stacks that have grown": (app(f"{OPEN} {SEND}; task.stack_size = 4096; {RESEND}"), ["api-misuse"]),
    "no cores": (app(f"{OPEN} pi_cluster_task(&task, work, 0)->nb_cores = 0; {RESEND}"), ["api-misuse"]),
    "an unset size": (app(f"{OPEN} pi_cluster_task(&task, work, 0)->stack_size = 4096; {RESEND}"), ["uninitialised"]),
    "a NULL device": (app("struct pi_cluster_task task; " + SEND.replace("&cluster", "0") + ";"), ["api-misuse"]),
    "a freed tail makes room": (app(TAIL + "p[63] = 1; status = !pi_cl_l1_malloc(0, 65000); pi_cl_l1_free(0, (char *)p, 64);"), []),
    "a freed tail is used": (app(TAIL + "p[64] = 1;"), ["use-after-free"]),
    "a tail is freed twice": (app(TAIL + "pi_cl_l1_free(0, (char *)p, 60000);"), ["bad-free"]),
    "frees race": (
        on_cluster("for (int n = 0; n < 8; n++) all[n] = pi_l2_malloc(8);" + FORK, "void *all[8]; void each(void *a) { pi_l2_free(all[pi_core_id()], 8); }"),
        ["race"],
    ),
    "barriers order allocations": (
        on_cluster(FORK, "void each(void *a) { for (int n = 0; n < 8; n++) { if (n == pi_core_id()) pi_l2_malloc(8); pi_cl_team_barrier(); } }"),
        [],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", TASKS_AND_HEAPS)
def test_tasks_and_heaps(write, name):
    source, kinds = TASKS_AND_HEAPS[name]
    result = Cluster(Build(write("app.c", source), cflags="-O0")).run(raises=False)
    assert [finding.kind for finding in result.findings] == kinds


def locking(after):
    each = f"""PI_L1 int lock; PI_L1 volatile int sum;
        void each(void *arg) {{ for (int n = 0; n < 3; n++) {{
            while (pos_tas_lock_32((unsigned)&lock) == -1) continue;
            sum += 1 + (lock != -1); pos_tas_unlock_32((unsigned)&lock, 0); {after} }} }}"""
    return on_cluster(FORK + "status = sum < 24 || sum > 25 || lock;", each)


@pytest.mark.parametrize("engine", ["unicorn", "interpreter", "translator"])
def test_a_lock_on_the_test_and_set_alias(write, monkeypatch, engine):
    monkeypatch.setenv("PULP_SIM_ENGINE", engine)
    sound, late = (
        write("sound.c", locking("")),
        write("late.c", locking("if (n == 2 && !pi_core_id()) sum++;")),
    )
    assert Cluster(sound).run().ok
    assert Cluster(sound, checks=False).run().ok
    assert {finding.kind for finding in Cluster(late).run(raises=False).findings} == {"race"}


def test_the_builtins_for_registers_and_offsets(write):
    work = """static PI_L1 int words[2]; v4s mixed = __builtin_pulp_shuffle4b((v4s){1, 2, 3, 4}, (v4s){5, 6, 7, 8}, (v4s){7, 0, 4, 2});
        __builtin_pulp_OffsetedWriteHalf(-2, (short *)words, 2); __builtin_pulp_OffsetedWriteByte(9, (char *)words, 4);
        __builtin_pulp_spr_write(0x340, 6); __builtin_pulp_spr_bit_set(0x340, 1); __builtin_pulp_spr_bit_clr(0x340, 2);
        printf("%x %d %d %d ", (int)mixed, __builtin_pulp_OffsetedReadHalf((short *)words, 2), __builtin_pulp_OffsetedReadByte((char *)words, 4), __builtin_pulp_IsFc());
        printf("%d %d ", __builtin_pulp_spr_read(0x340), __builtin_pulp_event_unit_read(words, 4));"""
    source = write("app.c", app(f'{OPEN} {SEND}; printf("%d %d", __ISFC(), __SPRREAD(0xf14));', work))
    assert Cluster(source, isa="xgap9").run().stdout == b"3050108 -2 9 0 5 9 1 992"
