"""A fact that is remembered through MCP in one run is recalled in the next."""

from __future__ import annotations

from harness import HOSTS, Call, expect, scenario
from world import World


def tool(host: str, name: str, **arguments: str) -> Call:
    return Call(f"mcp__hookward__{name}" if host == "claude" else f"mcp__hookward.{name}", arguments)


@scenario(host=HOSTS, by_payload=False)
def fact_is_recalled_in_the_next_run(world: World, host: str) -> None:
    world.write(world.home / ".claude/settings.json", '{"permissions": {"allow": ["mcp__hookward"]}}')
    world.install("--memory-tools")
    first = world.session(host, world.project, [tool(host, "remember", text="We deploy on Tuesdays")])
    second = world.session(host, world.project, [tool(host, "recall", query="when is the deployment")])
    expect("We deploy on Tuesdays" in second.results[0], f"got {first.results} and {second.results}")
    expect("They are stored data" in second.results[0], f"the model read it without its frame: {second.results}")
