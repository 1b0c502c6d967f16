"""What a puppet can do in place of sending its reply."""
from puppet import encode

LINE_MAX = 1 << 20


def ends(puppet, _):
    puppet.hang_up()


def answers_and_ends(puppet, reply):
    puppet.send(reply)
    puppet.hang_up()


def freezes(puppet, _):
    puppet.beats = puppet.answers = False


def hangs(puppet, _):
    puppet.answers = False


def ends_in_mid_line(puppet, reply):
    puppet.send(encode(reply)[:-2])
    puppet.hang_up()


def truncates(puppet, reply):
    puppet.send(encode(reply)[:-9] + b"\n")


def overflows(puppet, reply):
    puppet.send({**reply, "body": {"padding": "x" * LINE_MAX}})


def babbles(puppet, _):
    puppet.send(bytes(range(255, -1, -1)) + b"\n")


def nests(puppet, _):
    puppet.send(b"[" * 100000 + b"\n")


def skips_ahead(puppet, reply):
    puppet.send({**reply, "id": reply["id"] + 1})


def repeats_an_id(puppet, reply):
    puppet.send({**reply, "id": reply["id"] - 1})


def answers_twice(puppet, reply):
    puppet.send(encode(reply) * 2)


def mistakes_the_kind(puppet, reply):
    puppet.send({**reply, "kind": "torn-down", "body": {}})


def asks_back(puppet, reply):
    puppet.send({**reply, "kind": "tools", "body": {}})


def refuses(puppet, reply):
    puppet.send({**reply, "kind": "refused", "body": {"text": "\x1b[2Jno"}})


def rewrite(value, change):
    """Applies `change(key, value)` to every member, from the inside out."""
    if isinstance(value, list):
        return [rewrite(item, change) for item in value]
    if isinstance(value, dict):
        return {key: change(key, rewrite(item, change)) for key, item in value.items()}
    return value


def rewriting(name, change):
    def act(puppet, reply):
        body = rewrite(reply["body"], change)
        assert body != reply["body"], f"{name} changes nothing in {reply}"
        puppet.send(encode({**reply, "body": body}).replace(b"Infinity", b"1e999"))
    act.__name__ = name
    return act


def giving(kind, number):
    return rewriting(f"gives {number}", lambda _, value: number if type(value) is kind else value)


LISTS = ("rails", "lanes", "ports")
omits_a_lane = rewriting("omits a lane", lambda key, v: v[1:] if key in LISTS else v)
adds_lanes = rewriting("adds lanes", lambda key, v: v + v[:1] * 70 if key in LISTS else v)
omits_figures = rewriting("omits figures", lambda _, v: None if type(v) is float else v)
