"""The verdicts that a review bot has recorded for a repository: `list_verdicts.py STORE CHECKOUT`."""

import sys

import memcore

with memcore.open(sys.argv[1], directory=sys.argv[2], read_only=True) as store:
    for fragment in store.list(types=["review"], order="oldest"):
        given = fragment.metadata
        if "verdict" in given:
            print(f"{given['verdict']} {given.get('path', '**')}: {given['finding']} ({given.get('reason', '-')})")
