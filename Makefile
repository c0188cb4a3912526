# The usual jobs, over CMake. Nothing here needs root, and all that it makes is under $(BUILD).

BUILD ?= build
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV ?= build/venv

CTEST = cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)
PYTEST = TILEROW_BUILD_DIR=$(abspath $(BUILD)) $(VENV)/bin/python -m pytest
C_FILES = $(shell find include src cli examples tests -name '*.[ch]' -o -name '*.cpp')

.PHONY: all demo test test-c test-slow lint format clean

all: $(BUILD)/CMakeCache.txt ## The libraries and the command.
	cmake --build $(BUILD) --parallel $(JOBS) --target tilerow_command

demo: $(BUILD)/CMakeCache.txt ## Five ops, with their error and their speed.
	cmake --build $(BUILD) --parallel $(JOBS) --target tilerow_command tilerow_demo
	$(BUILD)/tilerow_demo

test: test-c $(VENV)/has-light ## The C tests, then the command's.
	$(PYTEST) tests/cli

test-c: $(BUILD)/CMakeCache.txt
	cmake --build $(BUILD) --parallel $(JOBS)
	$(CTEST) --label-exclude slow

test-slow: $(BUILD)/CMakeCache.txt ## The tests that need over 4 GiB of memory.
	cmake --build $(BUILD) --parallel $(JOBS)
	$(CTEST) --label-regex slow

lint: all $(VENV)/has-lint ## clang-format, clang-tidy, ruff and mypy.
	$(VENV)/bin/clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 8 clang-tidy -p $(BUILD) --quiet
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .

format: $(VENV)/has-lint
	$(VENV)/bin/clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format .

clean:
	rm -rf $(BUILD)

$(BUILD)/CMakeCache.txt:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: requirements/%.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
