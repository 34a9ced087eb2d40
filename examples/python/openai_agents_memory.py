"""An agent whose conversations are captured and recalled. Without OPENAI_API_KEY, a script plays the model."""

import os

import memcore
from agents import Agent, RunConfig, Runner, SQLiteSession
from agents.testing import ScriptedModel, assistant_message, function_call
from memcore.openai_agents import MemcoreSession, memory_filter, memory_tools

script = [
    [assistant_message("Understood.")],
    [function_call("memcore_search", {"query": "billing database"}, call_id="1")],
    [assistant_message("You chose PostgreSQL.")],
]
model = None if os.environ.get("OPENAI_API_KEY") else ScriptedModel(script)

with memcore.open("agent.db", project="assistant") as store:
    agent = Agent(name="Assistant", model=model, tools=memory_tools(store, peer="mina"))
    config = RunConfig(call_model_input_filter=memory_filter(store, peer="mina"), tracing_disabled=True)
    for name, message in [
        ("monday", "We decided to use PostgreSQL as the billing database."),
        ("friday", "Which database did we choose for billing?"),
    ]:
        session = MemcoreSession(SQLiteSession(name), store, peer="mina")
        print(Runner.run_sync(agent, message, session=session, run_config=config).final_output)
    for hit in store.search("billing database", types="decision"):
        print("Remembered:", hit.fragment.content)
