# Needs only git, make and Python 3.8 or newer. The compiler, the libraries and LAMMPS go into .env/.
# To build for a LAMMPS of your own, use CMake directly: see docs/install.md.

PYTHON ?= python3
CMAKE_OPTIONS ?=

# $(call with,ENVIRONMENT) COMMAND, and $(call configure,ENVIRONMENT,BUILD_FOLDER) OPTIONS
with = PATH="$(CURDIR)/$(1)/bin:$$PATH"
configure = $(call with,$(1)) cmake -B $(2) -G Ninja --log-level=NOTICE $(CMAKE_OPTIONS) \
  --toolchain cmake/Environment.cmake -DDPTAB_ENVIRONMENT="$(CURDIR)/$(1)"

.PHONY: all plugin example test package clean
.NOTPARALLEL:

define usage
@printf '\n%s\n\n  %s\n  %s\n\n' 'To run your own script, whose pair_style may be deepmd or deepmd/tab:' \
  'export PATH="$(CURDIR)/.env/bin:$$PATH" LAMMPS_PLUGIN_PATH="$(CURDIR)/build"' 'lmp -sf tab -in in.lammps'
endef

all: plugin
	$(usage)

plugin: .env/ready
	$(call configure,.env,build) -DDPTAB_TESTS=OFF
	$(call with,.env) cmake --build build

example: plugin
	cd examples/water && $(call with,.env) LAMMPS_PLUGIN_PATH="$(CURDIR)/build" lmp -sf tab -in in.lammps
	$(usage)

test: .env/ready
	$(call configure,.env,build) -DDPTAB_TESTS=ON
	$(call with,.env) cmake --build build
	$(call with,.env) ctest --test-dir build --output-on-failure --no-tests=error --parallel 2

# An archive in dist/ that runs on other machines.
package: .env-portable/ready
	$(call configure,.env-portable,build-portable) -DDPTAB_PORTABLE=ON
	$(call with,.env-portable) cmake --build build-portable
	$(call with,.env-portable) cpack --config build-portable/CPackConfig.cmake -B dist

clean:
	rm -rf build build-portable build-sanitize dist

.env/ready: packaging/environment.py
	$(PYTHON) $< develop $(@D)
	@touch $@

.env-portable/ready: packaging/environment.py
	$(PYTHON) $< portable $(@D)
	@touch $@
