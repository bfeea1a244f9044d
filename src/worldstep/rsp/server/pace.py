"""Decides which requests may be answered on the event loop.

Most take microseconds, and a trip to a thread would cost more than the answer. A few take seconds, and would stall
every other session. So each kind of request on each problem goes to a thread until it has been seen to be quick.
"""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from time import thread_time

from worldstep.rsp.core.messages import Message
from worldstep.rsp.core.session import Session

QUICK_SECONDS = 0.005
MOST_LISTED_ON_THE_LOOP = 5000  # a listing that turns out longer is dropped and made again on a thread
PROBATION = 8  # quick answers in a row that redeem a slow one
THREADS_A_PROBLEM = 8


class Pace:
    def __init__(self) -> None:
        self.doubts: defaultdict[str, int] = defaultdict(lambda: 1)  # by message type: quick answers still to see
        self.threads = ThreadPoolExecutor(THREADS_A_PROBLEM, thread_name_prefix="worldstep-slow-request")

    def answer_on_thread(self, session: Session, request: Message) -> bytes | None:
        began = thread_time()
        response = session.answer(request)
        quick = thread_time() - began < QUICK_SECONDS
        self.doubts[request.type] = max(self.doubts[request.type] - 1, 0) if quick else PROBATION
        return response
