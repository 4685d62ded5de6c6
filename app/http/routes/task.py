"""A route that hands one task to a worker, under the access rules and the limits of a query."""

from collections.abc import Callable
from dataclasses import replace

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from ...errors import DeadlineError
from ..active_queries import ActiveQuery
from ..middleware.access import check_token, has_token
from ..middleware.observation import note
from ..protocol import Parameters
from ..service import Service
from ..workers.messages import Task, Why


class TaskRoute:
    def __init__(self, service: Service, kind: str, read: Callable[[Parameters], Task]) -> None:
        self._service = service
        self._kind = kind
        self._read = read

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, service = Request(scope, receive), self._service
        note(scope, kind=self._kind)
        if service.settings.private:
            check_token(request, service.token)
        try:
            await service.queries.serve(request, send, self._answer)
        except DeadlineError as error:
            raise await service.explained(error) from None

    async def _answer(self, parameters: Parameters, active: ActiveQuery) -> None:
        task = self._read(await self._service.with_assumption(parameters))
        if isinstance(task, Why):
            task = replace(task, with_notes=has_token(active.request, self._service.token))
        await self._service.answer(task, active)
