"""What a scripted agent can do in place of sending its reply."""
from scripted_agent import encode

LINE_MAX = 1 << 20


def ends(agent, _):
    agent.hang_up()


def answers_and_ends(agent, reply):
    agent.send(reply)
    agent.hang_up()


def freezes(agent, _):
    agent.beats = agent.answers = False


def hangs(agent, _):
    agent.answers = False


def ends_in_mid_line(agent, reply):
    agent.send(encode(reply)[:-2])
    agent.hang_up()


def truncates(agent, reply):
    agent.send(encode(reply)[:-9] + b"\n")


def overflows(agent, reply):
    agent.send({**reply, "body": {"padding": "x" * LINE_MAX}})


def babbles(agent, _):
    agent.send(bytes(range(255, -1, -1)) + b"\n")


def nests(agent, _):
    agent.send(b"[" * 100000 + b"\n")


def skips_ahead(agent, reply):
    agent.send({**reply, "id": reply["id"] + 1})


def repeats_an_id(agent, reply):
    agent.send({**reply, "id": reply["id"] - 1})


def answers_twice(agent, reply):
    agent.send(encode(reply) * 2)


def mistakes_the_kind(agent, reply):
    agent.send({**reply, "kind": "torn-down", "body": {}})


def asks_back(agent, reply):
    agent.send({**reply, "kind": "tools", "body": {}})


def refuses(agent, reply):
    agent.send({**reply, "kind": "refused", "body": {"text": "\x1b[2Jno"}})


def rewrite(value, change):
    """Applies `change(key, value)` to every member, from the inside out."""
    if isinstance(value, list):
        return [rewrite(item, change) for item in value]
    if isinstance(value, dict):
        return {key: change(key, rewrite(item, change)) for key, item in value.items()}
    return value


def rewriting(name, change):
    def act(agent, reply):
        body = rewrite(reply["body"], change)
        assert body != reply["body"], f"{name} changes nothing in {reply}"
        agent.send(encode({**reply, "body": body}).replace(b"Infinity", b"1e999"))
    act.__name__ = name
    return act


def giving(kind, number):
    return rewriting(f"gives {number}", lambda _, value: number if type(value) is kind else value)


LISTS = ("rails", "lanes", "ports")
omits_a_lane = rewriting("omits a lane", lambda key, v: v[1:] if key in LISTS else v)
adds_lanes = rewriting("adds lanes", lambda key, v: v + v[:1] * 70 if key in LISTS else v)
omits_figures = rewriting("omits figures", lambda _, v: None if type(v) is float else v)
