# Each target makes what it needs. Only Python and Rust must be present.
PYTHON ?= python3
BIN := .venv/bin
NATIVE_DIST := build/wheel
# In the extension's profile and with its features, so that no dependency is compiled twice.
CARGO_TEST := PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo test --quiet --release --workspace
RUST_SOURCES := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: build demo test test-quick test-engines test-browser test-versions test-wheel test-lowest native-wheel lint lint-editor docs bench quality ranks paper wheel test-install fuzz

build: .venv/built

demo: build .venv/group-demo
	$(BIN)/python examples/demo.py

test: build .venv/group-test
	$(CARGO_TEST) --tests --config rust/core/tests/profile.toml
	$(CARGO_TEST) --doc
	$(BIN)/pytest --quiet --numprocesses auto

test-quick: build .venv/group-test
	$(BIN)/pytest --quiet --numprocesses auto --quick

test-engines: build .venv/group-test .venv/group-engines .venv/fuzzylite
	$(BIN)/pytest --quiet tests/engines

test-browser: build .venv/group-test .venv/group-browser
	$(BIN)/pytest --quiet tests/browser

test-versions: build
	$(BIN)/python scripts/check_versions.py $(ARGS)

test-wheel: native-wheel
	$(BIN)/python scripts/check_install.py --dist $(NATIVE_DIST) wheel

test-lowest: native-wheel
	$(BIN)/python scripts/check_install.py --dist $(NATIVE_DIST) lowest

# For this machine only, which lets it reuse what `build` compiled. `wheel` compiles all again.
native-wheel: build
	rm -rf $(NATIVE_DIST)
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin build --release --locked --quiet --interpreter $(CURDIR)/$(BIN)/python --out $(NATIVE_DIST)

lint: build .venv/group-test .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	cargo fmt --all --check
	PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --quiet --release --workspace --all-targets --all-features -- -D warnings
	cargo fmt --check --manifest-path rust/fuzz/Cargo.toml
	cargo clippy --quiet --no-default-features --manifest-path rust/fuzz/Cargo.toml --target-dir target -- -D warnings

lint-editor: .venv/biome/bin/biome
	$< ci --error-on-warnings python/cutwise/_editor/static

docs: build .venv/group-docs
	$(BIN)/zensical build --clean --strict

bench: build .venv/group-docs .venv/group-test
	POLARS_MAX_THREADS=1 $(BIN)/python benches/run.py $(ARGS)

quality: build .venv/group-docs
	$(BIN)/python benches/quality.py "$(or $(DATA),$(error Name a folder of CSV files: make quality DATA=folder))" $(ARGS)

ranks: build .venv/group-docs
	$(BIN)/python benches/quality_methods.py "$(or $(DATA),$(error Name a folder of CSV files: make ranks DATA=folder))" $(ARGS)

paper: build .venv/group-docs
	$(BIN)/python examples/paper/run.py $(if $(DATA),--data $(DATA)) $(ARGS)

wheel: .venv/ready .venv/group-wheel
	PATH=$(CURDIR)/$(BIN):$$PATH scripts/build-wheel

test-install: wheel
	$(BIN)/python scripts/check_install.py

fuzz: build .venv/group-test
	PATH=$(CURDIR)/$(BIN):$$PATH scripts/fuzz $(ARGS)

.venv/ready:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1' 'maturin>=1.9.4,<2'
	touch $@

.venv/built: .venv/ready pyproject.toml $(RUST_SOURCES)
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release --locked --quiet
	touch $@

.venv/group-%: .venv/ready pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

.venv/biome/bin/biome: .venv/ready
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv/biome --channel conda-forge biome=2.4.10
	touch $@

# It needs an older numpy than cutwise does, so the tests run it as a program of its own.
.venv/fuzzylite: .venv/ready
	$(BIN)/python -m pip install --quiet --no-warn-conflicts --target $@ pyfuzzylite==8.0.6
