"""Speed, memory and accuracy measurements. `make bench` runs them all."""
