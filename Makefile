# Needs only git, make and Python 3.8 or newer. The compiler, the libraries and LAMMPS go into .env/.
# To build for a LAMMPS of your own, use CMake directly: see docs/install.md.

PYTHON ?= python3
BUILD = build
CMAKE_OPTIONS =

# $(call run,ENVIRONMENT,PROGRAM). The environment comes last on PATH, so that nvcc and hipcc keep the
# system's compiler if there is one.
run = PATH="$$PATH:$(CURDIR)/$(1)/bin" $(CURDIR)/$(1)/bin/$(2)
configure = $(call run,$(1),cmake) -B $(2) -G Ninja --log-level=NOTICE --no-warn-unused-cli \
  --toolchain cmake/Environment.cmake -DDPTAB_ENVIRONMENT="$(CURDIR)/$(1)" $(CMAKE_OPTIONS)

.PHONY: all plugin example test package gpu-bundle clean
.NOTPARALLEL:

define usage
@printf '\n%s\n\n  %s\n  %s\n\n' 'To run your own script, whose pair_style may be deepmd or deepmd/tab:' \
  'export PATH="$(CURDIR)/.env/bin:$$PATH" LAMMPS_PLUGIN_PATH="$(CURDIR)/$(BUILD)"' 'lmp -sf tab -in in.lammps'
endef

all: plugin
	$(usage)

plugin: .env/ready
	$(call configure,.env,$(BUILD)) -DDPTAB_TESTS=OFF
	$(call run,.env,cmake) --build $(BUILD)

example: plugin
	cd examples/water && LAMMPS_PLUGIN_PATH="$(CURDIR)/$(BUILD)" $(call run,.env,lmp) -sf tab -in in.lammps
	$(usage)

test: .env/ready
	$(call configure,.env,$(BUILD)) -DDPTAB_TESTS=ON
	$(call run,.env,cmake) --build $(BUILD)
	$(call run,.env,ctest) --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel 2

# An archive in dist/ that runs on other machines.
package: .env-portable/ready
	$(call configure,.env-portable,build-portable) -DDPTAB_PORTABLE=ON
	$(call run,.env-portable,cmake) --build build-portable
	$(call run,.env-portable,cpack) --config build-portable/CPackConfig.cmake -B dist

# Tests and benchmarks in dist/, for a bare machine with a GPU.
gpu-bundle: .env/ready
	$(call configure,.env,$(BUILD)) -DDPTAB_TESTS=ON
	$(call run,.env,cmake) --build $(BUILD) --target gpu_bundle

clean:
	rm -rf build build-portable build-sanitize build-wheel dist

.env/ready: packaging/environment.py
	$(PYTHON) $< develop $(@D)
	@touch $@

.env-%/ready: packaging/environment.py
	$(PYTHON) $< $* $(@D)
	@touch $@
