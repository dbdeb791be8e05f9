"""Small matrix products run on one BLAS thread, and the user's setting survives."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import equate as eq
from equate.estimation.calibration.objective import Objective
from equate.estimation.threads import one_thread
from equate.examples import simulated_form


def threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.fixture
def users_setting():
    with threadpool_limits(2, user_api="blas"):
        if 2 not in threads():
            pytest.skip("this BLAS has no threads to set")
        yield threads()


def test_a_fit_uses_one_thread_and_restores_the_setting(users_setting, monkeypatch):
    seen, information = [], Objective.information
    monkeypatch.setattr(
        Objective, "information", lambda *given: seen.extend(threads()) or information(*given)
    )
    responses = eq.simulate(simulated_form("2pl", 8), 300, rng=1)
    eq.calibrate(responses, "2pl")
    assert set(seen) == {1}
    assert threads() == users_setting
    with pytest.raises(eq.EquateError, match="do not vary"):
        eq.calibrate(responses.assign(Q01=1), "2pl")
    assert threads() == users_setting


def test_callers_may_leave_in_any_order(users_setting):
    first, second = one_thread(), one_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert set(threads()) == {1}
    second.__exit__(None, None, None)
    assert threads() == users_setting
