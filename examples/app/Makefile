# make clean all run RULES_DIR=$(pulp-sim rules-dir)
APP = dot
NUM_CORES ?= 8

APP_SRCS = main.c
APP_CFLAGS += -O3 -g3 -DNUM_CORES=$(NUM_CORES) -mhwloopalign
APP_LDFLAGS += -lm

include $(RULES_DIR)/pmsis_rules.mk
