"""Score a peer as `facedet evaluate` scores a method."""

import argparse

from facedet.evaluation import evaluate
from peers import PEERS, for_mixed_sizes

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("sets", nargs="+", metavar="SET")
    parser.add_argument("--models", help="the folder of YuNet's files (default: $FACEDET_SHARED/peers)")
    parser.add_argument("--held-out", action="store_true")
    args = parser.parse_args()
    peer = for_mixed_sizes(args.peer, args.models)
    for path in args.sets:
        for report in evaluate(path, peer, held_out=args.held_out, progress=True):
            print(*report.tables, sep="\n\n", end="\n\n", flush=True)
