from bayes_zp import progress


def test_in_a_log_long_work_says_each_minute_how_much_is_left(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    for label in ("Listening", None):
        with progress.meter(label) as meter:
            meter.expect(10)
            for _ in range(10):
                now += 30
                meter.advance(1)
    assert capsys.readouterr().err.splitlines() == [
        f"Listening: {share}%, about {minutes} min left" for share, minutes in ((20, 4), (40, 3), (60, 2), (80, 1))
    ]
