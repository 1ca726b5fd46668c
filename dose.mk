# MCsquare, for `mr2ct validate --monte-carlo`. Its Linux build ships inside a wheel that is unpacked, not installed.
MCSQUARE_DIR ?= $(VENV)/mcsquare
OPENTPS_SHA256 := b9d9443bbf2af14affeff9ce1791d88a7822a40dfe98816d988e729b5712f93f
MCSQUARE_IN_WHEEL := opentps/core/processing/doseCalculation/protons/MCsquare

.PHONY: mcsquare
mcsquare: $(MCSQUARE_DIR)/MCsquare_linux ## Unpack MCsquare, the proton Monte Carlo engine
	@echo 'export MR2CT_MCSQUARE=$(abspath $<)'

$(MCSQUARE_DIR)/MCsquare_linux:
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	echo 'opentps-core==3.0.0 --hash=sha256:$(OPENTPS_SHA256)' > "$$work/pin.txt"; \
	$(VENV)/bin/python -m pip download --quiet --no-deps --ignore-requires-python --dest "$$work" -r "$$work/pin.txt"; \
	$(VENV)/bin/python -m zipfile --extract "$$work"/*.whl "$$work"; \
	cd "$$work/$(MCSQUARE_IN_WHEEL)"; chmod +x MCsquare_linux; \
	mkdir -p "$(abspath $(MCSQUARE_DIR))"; cp -R Materials Scanners MCsquare_linux "$(abspath $(MCSQUARE_DIR))"
