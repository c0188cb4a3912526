# The usual jobs, over CMake. Nothing here needs root, and all that it makes is under $(BUILD).

BUILD ?= build
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV ?= build/venv
# Tenstorrent builds ttnn for Python 3.10 and 3.12 only.
TTNN_PYTHON ?= python3.12
TTNN_VENV ?= build/ttnn-venv

MAKEFLAGS += --no-print-directory
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
CTEST = cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)
RUN_PYTHON = TILEROW_BUILD_DIR=$(abspath $(BUILD)) PYTHONPATH=$(abspath $(BUILD))/python $(VENV)/bin/python
C_FILES = $(shell find include src cli python bench examples tests -name '*.[ch]' -o -name '*.cpp')

.PHONY: all demo python test test-c test-slow test-frameworks test-ttnn lint format clean

all: $(BUILD)/CMakeCache.txt ## The libraries and the command.
	$(COMPILE) --target tilerow_command

demo: all ## Five ops, with their error and their speed.
	$(COMPILE) --target tilerow_demo
	$(BUILD)/tilerow_demo

python: all $(VENV)/has-light ## The Python package, under $(BUILD)/python.
	cmake -S . -B $(BUILD) -DTILEROW_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
	$(COMPILE) --target tilerow_python

test: test-c python ## The library's, the command's and the package's tests.
	$(RUN_PYTHON) -m pytest tests/cli tests/python --ignore tests/cli/slow

test-c: $(BUILD)/CMakeCache.txt
	$(COMPILE)
	$(CTEST) --label-exclude slow

test-slow: $(BUILD)/CMakeCache.txt ## The longest rows, and a tensor of 4 GiB.
	$(COMPILE)
	$(CTEST) --label-regex slow

test-frameworks: python $(VENV)/has-frameworks ## With PyTorch, transformers, onnx and Dask.
	$(RUN_PYTHON) -m pytest tests/frameworks

test-ttnn: all $(VENV)/has-light $(TTNN_VENV)/has-ttnn ## Every op's package; and the real ttnn on some.
	$(RUN_PYTHON) -m pytest tests/cli/slow
	TILEROW_BUILD_DIR=$(abspath $(BUILD)) $(TTNN_VENV)/bin/python -m pytest tests/ttnn

lint: python $(VENV)/has-lint $(VENV)/has-frameworks ## clang-format, clang-tidy, ruff and mypy.
	$(VENV)/bin/clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy python/tilerow src/tensix/package/launch.py cli/check bench
	$(VENV)/bin/mypy python/tilerow/__init__.py # which its stub hides from the run above
	mkdir -p $(BUILD)/lint # for the compile commands, less the one flag that only gcc knows
	sed 's/ -mstringop-strategy=libcall//' $(BUILD)/compile_commands.json >$(BUILD)/lint/compile_commands.json
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 4 clang-tidy -p $(BUILD)/lint --quiet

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

$(TTNN_VENV)/has-ttnn: requirements/ttnn.txt
	$(TTNN_PYTHON) -m venv $(TTNN_VENV)
	$(TTNN_VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
