#!/bin/sh
# Runs an MPI job, and fails if it is out of balance or has become slower than its baseline.
#
#     examples/benchmark.sh baseline.rwv 4 build/examples/training_step --steps 50
#
# The first run that is in balance becomes the baseline. The latest trace is kept beside it.
set -eu

: "${MPIRUN:=mpirun}"
: "${MAX_WAIT:=30}"     # percent of the time that ranks may spend waiting
: "${MAX_SAVING:=10}"   # percent of the run that its worst cause of waiting may cost
: "${MAX_INCREASE:=15}" # percent by which the median of a zone may grow
: "${NOISE:=200us}"     # an increase of the median that means nothing

if [ $# -lt 3 ]; then
    echo "Usage: $0 BASELINE.rwv RANKS PROGRAM [ARGUMENTS]" >&2
    exit 2
fi
baseline=$1 ranks=$2
latest=${baseline%.rwv}.latest.rwv
shift 2

rm -f -- "$latest"
"$MPIRUN" -n "$ranks" rankweave run -o "$latest" -- "$@"

status=0
rankweave report "$latest" --max-wait "$MAX_WAIT" --max-saving "$MAX_SAVING" || status=$?
if [ -e "$baseline" ]; then
    # Medians ignore a few slow steps. MPI calls are left out, since the report has judged them.
    rankweave diff "$baseline" "$latest" --category span,python --measure p50 --limit 15 \
        --max-increase "$MAX_INCREASE" --noise "$NOISE" || status=$?
elif [ "$status" -eq 0 ]; then
    cp -- "$latest" "$baseline"
    echo "saved the baseline $baseline"
fi
exit "$status"
