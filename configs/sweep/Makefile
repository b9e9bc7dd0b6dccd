# One fit for each budget of steps, and then one table and one page. `make -j4` runs four fits at once.
TRAIN = train.csv
TEST = test.csv
FLAGS = --target diagnosis --threads 1 --quiet
STEPS = 2 4 8 16

MODELS = $(STEPS:%=models/steps-%.json)

all: sweep.csv sweep.html

models/steps-%.json: $(TRAIN) $(MAKEFILE_LIST)
	binarsity fit $(TRAIN) $(FLAGS) --max-steps $* -o $@

sweep.csv sweep.html: $(MODELS) $(TEST)
	binarsity compare $(MODELS) --on $(TEST) -o $@

.PHONY: all
