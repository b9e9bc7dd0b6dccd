"""WHO TRAIN TEST TARGET THREADS: a peer's test log loss on many classes, and the seconds of its fit alone."""

import json
import sys
import time
import warnings

from sklearn.metrics import log_loss

from benchmarks.jobs.fit_peers import encoder, estimator
from benchmarks.jobs.fit_split import read

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    who, train, test, target, threads = sys.argv[1:]
    tables = read(train), read(test)
    labels = [table.pop(target).astype(str) for table in tables]
    model, encode = estimator(who, "logistic", int(threads)), encoder(who, tables[0])
    start = time.perf_counter()
    model.fit(encode(tables[0]), labels[0])
    seconds = time.perf_counter() - start
    print(json.dumps([log_loss(labels[1], model.predict_proba(encode(tables[1]))), seconds]))
