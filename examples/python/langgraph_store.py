"""A LangGraph graph that recalls, in one run, what a user said in another. It needs no language model."""

from typing import TypedDict

import memcore
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from memcore.langgraph import MemcoreStore


class State(TypedDict):
    user: str
    message: str


def respond(state: State) -> dict[str, str]:
    store = get_store()
    namespace = ("users", state["user"])
    if state["message"].endswith("?"):
        found = store.search(namespace, query=state["message"], limit=1)
        return {"message": found[0].value["text"] if found else "I don't know."}
    store.put(namespace, state["message"], {"text": state["message"]})
    return {"message": "Noted."}


with memcore.open("agent.db", project="assistant") as memory:
    builder = StateGraph(State).add_node(respond).add_edge(START, "respond")
    graph = builder.compile(store=MemcoreStore(memory, fields=["text"]))
    for message in ["I deploy on Tuesdays", "My editor is Helix", "When do I deploy?"]:
        print(graph.invoke(State(user="mina", message=message))["message"])
