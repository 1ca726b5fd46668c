"""Prometheus metrics. Those of jobs are read from the table, so they cover every worker and outlast a restart."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Job, State


class Metrics(Collector):
    def __init__(self, store: JobStore) -> None:
        self._store = store
        self.registry = CollectorRegistry()
        self.request_seconds = Histogram(
            "mr2ct_http_request_seconds", "Time to answer", ["method", "route", "status"], registry=self.registry
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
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
