# QGIS=system uses Debian's or Ubuntu's QGIS. QGIS=3.44 uses conda-forge's, through micromamba.
QGIS ?= system
CACHE ?= $(HOME)/.cache/second-opinion
DATA ?= ../shared/data
VERSION := $(shell sed -n 's/^version=//p' metadata.txt)

QGIS_PACKAGES := qgis python3-qgis python3-scipy python3-sklearn libopenblas0-pthread
DESKTOP_PACKAGES := xvfb xauth x11-xkb-utils xdotool imagemagick fonts-dejavu-core
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
install = missing=$$(for package in $(1); do dpkg -s $$package 2>/dev/null | grep -q '^Status: install ok installed' \
	|| echo $$package; done); [ -z "$$missing" ] || { $(SUDO) apt-get update -qq && $(SUDO) env \
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; }
# $(1): the Python to start from, and venv's options. $(2): a dependency group of pyproject.toml.
venv = $(1) $(@D) && $(@D)/bin/pip install -q --upgrade 'pip>=25.1' && $(@D)/bin/pip install -q --group $(2) && touch $@

ifeq ($(QGIS),system)
QGIS_PYTHON := /usr/bin/python3
WITH_QGIS := env
else
CONDA := $(CACHE)/qgis-$(QGIS)
QGIS_PYTHON := $(CONDA)/bin/python
WITH_QGIS := micromamba run -p $(CONDA) env
endif
RUN := $(WITH_QGIS) PROJ_NETWORK=OFF QT_QPA_PLATFORM=offscreen PYTHONPATH=$(CURDIR)/tests$${PYTHONPATH:+:$$PYTHONPATH}
ifneq ($(QGIS),system)
RUN := $(RUN):$(CONDA)/share/qgis/python
endif
TEST := $(CACHE)/test-$(QGIS)
BENCHMARK := $(CACHE)/benchmark-$(QGIS)
TRAINING := $(CACHE)/training-$(QGIS)
LINT := $(CACHE)/lint
# What the oldest supported installers of QGIS ship. conda-forge has these, but no QGIS to go with them.
OLDEST_PACKAGES := python=3.9 gdal=3.3.2 numpy=1.20 scipy=1.5 scikit-learn=0.23
OLDEST := $(CACHE)/oldest
OLDEST_TEST := $(CACHE)/test-oldest
need_micromamba = command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH." >&2; exit 1; }

.PHONY: demo environment test oldest-test desktop-test lint zip qgis reference benchmark error-model

demo: qgis
	@$(RUN) $(QGIS_PYTHON) -m support.demo build/demo

environment: $(TEST)/ready

test: $(TEST)/ready
	$(RUN) $(TEST)/bin/python -m pytest $(or $(ARGS),tests)

# Every test that needs no QGIS, and a search of all the source for calls that these libraries lack.
oldest-test: $(OLDEST_TEST)/ready
	micromamba run -p $(OLDEST) env PROJ_NETWORK=OFF $(OLDEST_TEST)/bin/python -m pytest $(or $(ARGS),tests) --oldest --ignore tests/ui

# Its screenshots go to build/screenshots.
desktop-test: $(TEST)/ready
	@$(call install,$(DESKTOP_PACKAGES))
	$(RUN) $(TEST)/bin/python -m pytest tests/desktop $(ARGS)

# mypy and import-linter need the folder to have the package's name.
lint: $(LINT)/ready
	$(LINT)/bin/ruff check .
	$(LINT)/bin/ruff format --check .
	$(LINT)/bin/bandit -q -r __init__.py plugin ui
	@parent=$$(mktemp -d) && trap 'rm -r $$parent' EXIT && ln -s $(CURDIR) $$parent/second_opinion && cd $$parent \
	&& $(LINT)/bin/mypy --config-file $(CURDIR)/pyproject.toml --cache-dir $(CACHE)/mypy -p second_opinion \
	&& $(LINT)/bin/lint-imports --no-cache --config $(CURDIR)/pyproject.toml

reference: $(TEST)/ready
	$(RUN) $(TEST)/bin/python -m support.reference

# NAME is a group (speed, accuracy, papers) or one of its scripts (papers.experiments). WRITE=1 updates the manual.
benchmark: $(BENCHMARK)/ready
	@$(RUN) $(BENCHMARK)/bin/python -m benchmarks $(or $(NAME),speed) --data $(DATA) $(if $(WRITE),--write) $(ARGS)

# Fits the check's error model again, and those without each fold of scenes that its benchmark needs.
error-model: $(TRAINING)/ready
	$(RUN) $(TRAINING)/bin/python -m training.fit $(DATA)

zip:
	@mkdir -p dist
	git archive --prefix=second_opinion/ --output=dist/second_opinion-$(VERSION).zip HEAD

qgis:
	@$(call install,$(QGIS_PACKAGES))
ifneq ($(QGIS),system)
	@$(need_micromamba)
	@[ -x $(CONDA)/bin/qgis ] || micromamba create -y -q -p $(CONDA) -c conda-forge qgis=$(QGIS) scikit-learn scipy pip
endif

$(TEST)/ready: pyproject.toml | qgis
	@$(call install,python3-venv git)
	$(call venv,$(QGIS_PYTHON) -m venv --system-site-packages,test)

$(OLDEST_TEST)/ready: pyproject.toml
	@$(need_micromamba)
	@[ -x $(OLDEST)/bin/python ] || micromamba create -y -q -p $(OLDEST) -c conda-forge $(OLDEST_PACKAGES) pip 'setuptools<81'
	$(call venv,$(OLDEST)/bin/python -m venv --system-site-packages,oldest)

$(BENCHMARK)/ready: pyproject.toml | qgis
	@$(call install,python3-venv otb-bin)
	$(call venv,$(QGIS_PYTHON) -m venv --system-site-packages,benchmark)

$(TRAINING)/ready: pyproject.toml | qgis
	@$(call install,python3-venv)
	$(call venv,$(QGIS_PYTHON) -m venv --system-site-packages,training)

$(LINT)/ready: pyproject.toml
	@$(call install,python3-venv)
	$(call venv,/usr/bin/python3 -m venv,lint)
