# Replaces the PULP SDK's make rules. It reads APP, APP_SRCS and APP_CFLAGS; docs/apps.md has the details.

APP ?= $(or $(PULP_APP),app)
BUILD_DIR ?= BUILD/pulp-sim
PULP_SIM_ELF = $(BUILD_DIR)/$(APP).elf
PULP_SIM_SOURCES = $(APP_SRCS) $(APP_ASM_SRCS) $(PULP_APP_SRCS) $(PULP_APP_FC_SRCS) $(PULP_APP_CL_SRCS)

# Make exports what is set on its command line, but not what a Makefile sets.
export PULP_SIM_CC PULP_SIM_ISA PULP_SIM_CORES PULP_SIM_L1 PULP_SIM_L2 PULP_SIM_TARGET

.PHONY: all build image flash run clean pulp-sim-elf pulp-sim-clean
.NOTPARALLEL:

all build: pulp-sim-elf
image flash:

# This recipe always runs, because pulp-sim's own cache decides what is up to date.
# The shell splits the flags, as it would for cc.
pulp-sim-elf:
	@$(PULP_SIM) build --sdk -o $(PULP_SIM_ELF) $(PULP_SIM_SOURCES) -- $(APP_CFLAGS) $(PULP_CFLAGS)

run: pulp-sim-elf
	@$(PULP_SIM) run $(PULP_SIM_ELF) $(PULP_SIM_FLAGS)

# A Makefile may give `clean` a recipe of its own.
clean: pulp-sim-clean
pulp-sim-clean:
	@rm -f $(PULP_SIM_ELF)
