"""Prometheus metrics. Those of jobs are read from the table, so they cover every worker and outlast a restart."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from mr2ct_workers.jobs.worklist import attention_counts
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Attention, Job, State


class Metrics(Collector):
    """The gateway's registry, and the collector of the job table's figures."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self.registry = CollectorRegistry()
        self.request_seconds = Histogram(
            "mr2ct_http_request_seconds", "Time to answer", ["method", "route", "status"], registry=self.registry
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        """The figures as they are now."""
        with self._store.database.read() as session:
            states = dict(session.execute(select(Job.state, func.count()).group_by(Job.state)).all())
            verdicts = session.execute(
                select(Job.verdict, func.count(), func.sum(Job.finished_at - Job.started_at))
                .where(Job.verdict.is_not(None))
                .group_by(Job.verdict)
            ).all()
            oldest = session.scalar(select(func.min(Job.created_at)).where(Job.state == State.QUEUED))

        jobs = GaugeMetricFamily("mr2ct_jobs", "Jobs in each state", labels=["state"])
        for state in State:
            jobs.add_metric([state], states.get(state, 0))
        yield jobs
        seconds = SummaryMetricFamily("mr2ct_conversion_seconds", "Conversions and their time", labels=["verdict"])
        for verdict, count, total_s in verdicts:
            seconds.add_metric([str(verdict)], count, total_s or 0)
        yield seconds
        age_s = time.time() - oldest if oldest else 0
        yield GaugeMetricFamily("mr2ct_oldest_queued_seconds", "Age of the oldest queued job", age_s)
        yield GaugeMetricFamily("mr2ct_workers", "Workers that are alive", self._store.live_worker_count())
        yield GaugeMetricFamily("mr2ct_storage_free_bytes", "Room for jobs", self._store.storage.free_bytes())
        yield from self._worklist()

    def _worklist(self) -> Iterator[Metric]:
        counts = attention_counts(self._store)
        worklist = GaugeMetricFamily("mr2ct_worklist", "Jobs that need a person", labels=["attention"])
        for attention, count in counts.items():
            worklist.add_metric([attention], count)
        yield worklist
        awaiting = (Attention.APPROVAL, Attention.WITHHELD)
        yield GaugeMetricFamily(
            "mr2ct_waiting_approvals", "CTs that await a decision", sum(map(counts.__getitem__, awaiting))
        )
        yield GaugeMetricFamily("mr2ct_oldest_waiting_approval_seconds", "Age of the oldest", self._age_s(*awaiting))
        yield GaugeMetricFamily(
            "mr2ct_stuck_deliveries", "Cleared CTs that a route cannot send", counts[Attention.STUCK]
        )
        yield GaugeMetricFamily(
            "mr2ct_oldest_stuck_delivery_seconds", "Age of the oldest", self._age_s(Attention.STUCK)
        )

    def _age_s(self, *reasons: Attention) -> float:
        """Seconds since the first of these jobs finished."""
        first = select(func.min(Job.number)).where(Job.attention.in_(reasons)).scalar_subquery()
        with self._store.database.read() as session:
            finished_at = session.scalar(select(Job.finished_at).where(Job.number == first))
        return time.time() - finished_at if finished_at else 0
