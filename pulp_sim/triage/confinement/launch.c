/* Confines this process, and only then loads a shared library from memory and calls its main.
 *
 * dlopen cannot do that: it needs to open a file, and runs ifuncs and constructors before it returns.
 * The first line of the output says how far this came, and the rest is the program's.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "confine.h"

#if defined(__x86_64__)
#define RELOCATION(name) R_X86_64_##name
#define ABSOLUTE R_X86_64_64
#else
#define RELOCATION(name) R_AARCH64_##name
#define ABSOLUTE R_AARCH64_ABS64
#endif

typedef int Main(int, char **, char **);
typedef void Constructor(int, char **, char **);
typedef void Destructor(void *);
typedef uintptr_t Resolver(void);

int __cxa_atexit(Destructor *, void *, void *);

static const char *file;
static const Elf64_Ehdr *header;
static char *base;
static const Elf64_Sym *symbols;
static const char *names;

static const Elf64_Shdr *section(unsigned number)
{
    return (const Elf64_Shdr *)(file + header->e_shoff) + number;
}

/* The entries of all sections of one type. */
#define FOR_EACH(Entry, entry, type)                                                                         \
    for (unsigned n = 0; n < header->e_shnum; n++)                                                           \
        for (Entry *entry = (Entry *)(base + section(n)->sh_addr),                                           \
                   *end = entry + count(n, type, sizeof(Entry));                                             \
             entry < end; entry++)

static size_t count(unsigned number, unsigned type, size_t size)
{
    return section(number)->sh_type == type ? section(number)->sh_size / size : 0;
}

static bool map_segments(void)
{
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(file + header->e_phoff);
    size_t size = 0, alignment = 1;
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++)
        if (each->p_type == PT_LOAD) {
            size = each->p_vaddr + each->p_memsz;
            alignment = each->p_align > alignment ? each->p_align : alignment;
        }
    base =
        mmap(NULL, size + alignment, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return false;
    base += -(uintptr_t)base % alignment;
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++)
        if (each->p_type == PT_LOAD)
            memcpy(base + each->p_vaddr, file + each->p_offset, each->p_filesz);
    __builtin___clear_cache(base, base + size);
    return true;
}

static void *address_of(const Elf64_Sym *symbol)
{
    return symbol->st_shndx == SHN_UNDEF ? dlsym(RTLD_DEFAULT, names + symbol->st_name)
                                         : base + symbol->st_value;
}

static Main *find_main(void)
{
    for (unsigned n = 0; n < header->e_shnum; n++)
        if (section(n)->sh_type == SHT_DYNSYM) {
            symbols = (const Elf64_Sym *)(base + section(n)->sh_addr);
            names = base + section(section(n)->sh_link)->sh_addr;
        }
    FOR_EACH(Elf64_Sym, symbol, SHT_DYNSYM)
    {
        if (symbol->st_shndx != SHN_UNDEF && !strcmp(names + symbol->st_name, "main"))
            return (Main *)address_of(symbol);
    }
    return NULL;
}

/* All but the ifuncs, which are the program's code. */
static bool relocate(void)
{
    FOR_EACH(Elf64_Rela, each, SHT_RELA)
    {
        const Elf64_Sym *symbol = symbols + ELF64_R_SYM(each->r_info);
        uintptr_t value = (uintptr_t)base;
        switch (ELF64_R_TYPE(each->r_info)) {
        case ABSOLUTE:
        case RELOCATION(GLOB_DAT):
        case RELOCATION(JUMP_SLOT):
            value = (uintptr_t)address_of(symbol);
            if (!value && ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
                return false;
            break;
        case RELOCATION(RELATIVE):
        case RELOCATION(IRELATIVE):
            break;
        default:
            return false;
        }
        value += each->r_addend;
        memcpy(base + each->r_offset, &value, sizeof value);
    }
    return true;
}

static int run(Main *entry)
{
    static char name[] = "app", *arguments[] = {name, NULL};
    FOR_EACH(Elf64_Rela, each, SHT_RELA)
    {
        if (ELF64_R_TYPE(each->r_info) == RELOCATION(IRELATIVE))
            *(uintptr_t *)(base + each->r_offset) = ((Resolver *)(base + each->r_addend))();
    }
    FOR_EACH(uintptr_t, each, SHT_FINI_ARRAY)
    {
        __cxa_atexit((Destructor *)*each, NULL, NULL);
    }
    FOR_EACH(uintptr_t, each, SHT_INIT_ARRAY)
    {
        ((Constructor *)*each)(1, arguments, arguments + 1);
    }
    return entry(1, arguments, arguments + 1);
}

void launch(const char *library, unsigned seconds, unsigned long memory, unsigned long output)
{
    /* Left to itself, the C library would ask the system about stdout, and open the files of a locale. */
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    setlocale(LC_ALL, "C");
    dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
    dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL); /* for complex numbers */

    if (confine(seconds, memory, output)) {
        printf("the system refuses the restrictions: %s\n", strerror(errno));
        exit(1);
    }
    file = library;
    header = (const Elf64_Ehdr *)library;
    if (!map_segments()) {
        puts("the system gives no memory for its code and data");
        exit(1);
    }
    Main *entry = find_main();
    bool is_linked = entry && relocate();
    puts(is_linked ? "started" : "unlinked");
    fflush(stdout);
    exit(is_linked ? run(entry) : 1);
}
