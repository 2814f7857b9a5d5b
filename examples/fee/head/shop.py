def fee() -> int:
    return 590


def refund(cents: int) -> int:
    return max(cents, 0)
