"""Python's part in test_one_file.py: `STORE write FIRST END` or `STORE search QUERY`."""

import sys

import memcore

path, job, *rest = sys.argv[1:]
store = memcore.open(path, project="shared")
if job == "write":
    store.warm_up()
    print("ready", flush=True)
    sys.stdin.readline()
    for number in range(*map(int, rest)):
        print(store.add(f"Service {number} retries on port {8000 + number}", key=f"k{number}").outcome)
else:
    for hit in store.search(rest[0], touch=False):
        print(hit.fragment.id, hit.score)
