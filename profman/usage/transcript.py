"""Split the stored messages of a session into turns, and find how each turn ended."""

from collections.abc import Iterable

from profman.usage.messages import Effect, classify_message
from profman.usage.turns import Turn

type MessageRow = tuple[str, int, str | None, int]
"""The shape of a message, its Unix time in microseconds, its uid, and the bytes of its thinking."""

_MICROSECONDS_PER_SECOND = 1e6


def split_into_turns(rows: Iterable[MessageRow]) -> list[Turn]:
    """Return the turns of a session, given the `rows` of its messages in order.

    Compression stores copies of the messages that it keeps. No copy is counted.
    """
    turns = []
    turn = Turn(0)  # receives the replies that belong to no message of the user
    identities = set()
    time = 0.0
    for shape, microseconds, uid, thinking_bytes in rows:
        effect, outcome, failure, is_summary = classify_message(shape)
        if is_summary:
            turn.compression_count += 1
        # Without a uid, the copy of the message that is being answered has nothing in common with
        # it. It follows the copy of an older message.
        is_repeated = not uid and effect is Effect.STARTS_TURN and time < turn.start_time
        time = microseconds / _MICROSECONDS_PER_SECOND
        identity = uid or microseconds
        if effect is Effect.NONE or identity in identities:
            continue
        identities.add(identity)
        if is_repeated:
            continue
        if effect is Effect.STARTS_TURN:
            turn = Turn(time)
            turns.append(turn)
        elif effect is Effect.STARTS_OTHER_RUN:
            turn = Turn(0)
        elif effect is not Effect.CLOSES_IF_OPEN or turn.outcome == "unknown":
            turn.outcome = outcome
            turn.failure = failure
            turn.reply_time = turn.reply_time or time
            if thinking_bytes > turn.thinking_bytes:
                turn.thinking_bytes = thinking_bytes
            if effect is Effect.CALLS_TOOLS:
                turn.tool_round_count += 1
    return turns
