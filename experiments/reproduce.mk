# `make data` and `make reproduce`. docs/reproduce.md describes the experiments.
DATA_DIR ?= data
RESULTS ?= results

.PHONY: data reproduce

data: | $(READY)
	$(PYTHON) -m experiments.fetch $(DATA_DIR) $(if $(DATA_MIRROR),--mirror "$(DATA_MIRROR)")

# One thread each: `make -j` supplies the parallelism, and the numbers cannot depend on the machine's cores.
CONFIGURED = --config $< --threads 1 --quiet
SCRIPT = OMP_NUM_THREADS=1 $(PYTHON) -m experiments
PACKAGE := $(shell find binarsity_cli -type f -not -path '*/__pycache__/*')

PAGE := $(addprefix experiments/,index.py claims.py findings.py page.py plots.py published.py rates.py) \
	$(wildcard experiments/templates/*)

reports = $(patsubst %,$(RESULTS)/%/report.json,$(1))
if_present = $(if $(wildcard $(DATA_DIR)/$(1)),$(addprefix $(RESULTS)/,$(2)))

LEAST_SQUARES := $(call reports,theorem-1 theorem-1-wide)
LOGISTIC := $(call reports,theorem-2-wide theorem-2)
TOYS := $(call reports,toy-5 toy-3)
QUADRATURES := $(call reports,$(addprefix quadrature-,sobolev korobov gaussian gaussian-plane))
SELECTIONS := $(call reports,basehock colon)
BASELINES := $(call reports,hmeq housing)
# The slowest come first, which suits `make -j`.
EXPERIMENTS := $(LOGISTIC) $(call if_present,BASEHOCK.mat,basehock/boosting.json basehock/rounding.json) \
	$(TOYS) $(LEAST_SQUARES) $(call if_present,colon.mat,colon/boosting.json colon/rounding.json) \
	$(call reports,quadrature-box eigenvalues) $(QUADRATURES) $(call reports,algorithm-2 binarization fitted-vector) \
	$(call if_present,hmeq.csv,hmeq/report.json) $(call if_present,housing.csv,housing/report.json)

# A second make sees the files that `make data reproduce` has just fetched.
reproduce: $(filter data,$(MAKECMDGOALS)) | $(READY)
	@$(MAKE) --no-print-directory $(RESULTS)/index.html
	@echo "Open $(RESULTS)/index.html"

$(RESULTS)/index.html: $(EXPERIMENTS) docs/errata.md $(PAGE) | $(READY)
	$(SCRIPT).index $(RESULTS)

$(RESULTS)/binarization/report.json: configs/binarization.toml experiments/binarization.py $(PACKAGE) | $(READY)
	@mkdir -p $(@D)
	$(SCRIPT).binarization write_example $(@D)/input.csv
	$(BINARSITY) binarize $(@D)/input.csv $(CONFIGURED) -o $(@D)/onehot.csv
	$(SCRIPT).binarization report_example $(@D) $<

$(RESULTS)/fitted-vector/report.json: configs/fitted-vector.toml experiments/binarization.py $(PACKAGE) | $(READY)
	@mkdir -p $(@D)
	$(SCRIPT).binarization write_steps $(@D)/input.csv
	$(BINARSITY) fit $(@D)/input.csv $(CONFIGURED) -o $(@D)/model.json
	$(SCRIPT).binarization report_vector $(@D) $<

# A violated check gives status 1, and make then deletes the report. The table stays, and is shown.
define CHECK
@mkdir -p $(@D)
$(BINARSITY) oracle-check $(1) $(CONFIGURED) -o $(@D) > $(@D)/table.txt; test $$? -eq $(2) || ! cat $(@D)/table.txt
endef

$(RESULTS)/algorithm-2/report.json: configs/algorithm-2.toml $(PACKAGE) | $(READY)
	$(call CHECK,least-squares,1)

$(LEAST_SQUARES): $(RESULTS)/%/report.json: configs/%.toml $(PACKAGE) | $(READY)
	$(call CHECK,least-squares,0)

$(LOGISTIC): $(RESULTS)/%/report.json: configs/%.toml $(PACKAGE) | $(READY)
	$(call CHECK,logistic,0)

$(TOYS): $(RESULTS)/%/report.json: configs/%.toml $(PACKAGE) | $(READY)
	$(call CHECK,columns,0)

$(RESULTS)/eigenvalues/report.json: configs/eigenvalues.toml $(PACKAGE) | $(READY)
	$(call CHECK,quadrature,0)

$(QUADRATURES): $(RESULTS)/%/report.json: configs/%.toml $(PACKAGE) | $(READY)
	@mkdir -p $(@D)
	$(BINARSITY) quadrature $(CONFIGURED) -o $(@D)

$(RESULTS)/quadrature-box/report.json: configs/quadrature-box.toml $(addprefix experiments/,box.py integrands.py) \
		$(PACKAGE) | $(READY)
	@mkdir -p $(@D)
	$(BINARSITY) quadrature $(CONFIGURED) -o $(@D)
	$(SCRIPT).box $(@D)

$(RESULTS)/basehock/report.json: $(DATA_DIR)/BASEHOCK.mat
$(RESULTS)/colon/report.json: $(DATA_DIR)/colon.mat
$(SELECTIONS): $(RESULTS)/%/report.json: configs/%.toml $(PACKAGE) | $(READY)
	@mkdir -p $(@D)
	$(BINARSITY) select-columns $(filter %.mat,$^) $(CONFIGURED) -o $(@D)

$(RESULTS)/%/boosting.json: $(RESULTS)/%/report.json experiments/boosting.py experiments/published.py
	$(SCRIPT).boosting $(@D)

$(RESULTS)/basehock/rounding.json: $(DATA_DIR)/BASEHOCK.mat
$(RESULTS)/colon/rounding.json: $(DATA_DIR)/colon.mat
$(RESULTS)/%/rounding.json: $(RESULTS)/%/boosting.json experiments/rounding.py
	$(SCRIPT).rounding $(@D) $(filter %.mat,$^)

$(BASELINES): $(RESULTS)/%/report.json: configs/%.toml $(DATA_DIR)/%.csv experiments/baseline.py $(PACKAGE) | $(READY)
	@mkdir -p $(@D)
	$(SCRIPT).baseline split $(@D) $< $(DATA_DIR)/$*.csv
	$(BINARSITY) fit $(@D)/train.csv $(CONFIGURED) -o $(@D)/model.json
	$(BINARSITY) predict $(@D)/model.json $(@D)/test.csv --quiet -o $(@D)/predictions.csv
	$(SCRIPT).baseline report $(@D) $< $(DATA_DIR)/$*.csv
