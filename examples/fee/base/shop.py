def fee() -> int:
    return 490


def refund(cents: int) -> int:
    return cents
