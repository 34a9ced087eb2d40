"""Remembers a decision in team.db, and finds it by its meaning."""

import memcore

with memcore.open("team.db", project="github.com/acme/gateway") as store:
    store.add("Outbound requests time out after 5 s", type="decision", key="pr-812/1")
    for hit in store.search("how long may a request hang?", limit=3):
        print(hit.score, hit.fragment.content)
    prompt = store.context("retry policy", budget=500).text
