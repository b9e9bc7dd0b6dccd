#!/bin/bash
# One Slurm task for each config file, and then one job that compares the models.
#
#     submit.sh TRAIN TEST CONFIG.toml...
#
# Each model is written beside its config. Set the partition or the account in SBATCH_PARTITION or SBATCH_ACCOUNT.
set -euo pipefail
train=${1:?usage: submit.sh TRAIN TEST CONFIG.toml...} test=${2:?name the test table}
configs=("${@:3}")
: "${configs[0]:?name the config files}"
stems=("${configs[@]%.toml}")

array=$(sbatch --parsable --array="1-${#configs[@]}" --cpus-per-task="${CPUS:-2}" --mem="${MEMORY:-4G}" \
    --job-name=fit /dev/stdin "$train" "${configs[@]}" <<'END'
#!/bin/bash
config=${@:SLURM_ARRAY_TASK_ID + 1:1}
binarsity fit "$1" --config "$config" -o "${config%.toml}.json"
END
)

# If a fit fails, this job is cancelled rather than left waiting. On a federation, the id ends in ";cluster".
sbatch --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes --mem="${MEMORY:-4G}" \
    --job-name=compare /dev/stdin "$test" "${stems[@]/%/.json}" <<'END'
#!/bin/bash
set -e
binarsity compare "${@:2}" --on "$1" -o sweep.csv
binarsity compare "${@:2}" --on "$1" -o sweep.html --quiet
END
