"""Keystone over HTTP."""

from lab import httpd
from lab.fake_cloud import identity
from lab.fake_cloud import keystone
from lab.fake_cloud import records
from lab.fake_cloud import routing
from lab.fake_cloud import state
from lab.fake_cloud.routing import Call
from lab.fake_cloud.routing import Json

UNAUTHORIZED = "The request you have made requires authentication."

service = routing.Service(
    "identity",
    "identity",
    "/v3",
    lambda code, text: {"error": {"code": code, "message": text}},
)
route = service.route
_CREDENTIALS = "/v3/users/{}/application_credentials"


@route("GET", "", None)
def versions(call: Call) -> Json:
    return {"versions": {"values": [version(call)["version"]]}}


@route("GET", "/v3", None)
def version(call: Call) -> Json:
    return {"version": call.version("v3.14", "v3", status="stable")}


@route("POST", "/v3/auth/tokens", None)
def authenticate(call: Call) -> httpd.Response:
    store = call.cloud.keystone
    token = _issue(store, call.request.json()["auth"])
    if token is None or token.project_id in store.deleted_projects:
        raise state.Refusal(401, UNAUTHORIZED)
    return _token_response(token, 201)


def _issue(store: keystone.Keystone, auth: Json) -> identity.Token | None:
    proof = auth["identity"]
    scope = auth["scope"] if isinstance(auth.get("scope"), dict) else {}
    project = _name(scope.get("project", {}))
    if given := proof.get("application_credential"):
        found = store.credentials.get(given.get("id"))
        if found is None:
            raise state.Refusal(
                404,
                f"Could not find Application Credential: {given.get('id')}.",
            )
        if found.secret == given["secret"]:
            _require_project(store, found.project_id)
            return store.issue_for(found)
    elif given := proof.get("token"):
        if old := store.validate(given["id"]):
            return store.issue(old.user_id, project or old.project_id)
    elif given := proof.get("password"):
        user = _name(given["user"])
        if user in store.trustees:
            trust = store.trusts.get(_name(scope.get("OS-TRUST:trust", {})))
            return store.login(trust.project_id) if trust else None
        if given["user"]["password"] == keystone.PASSWORD:
            return store.issue(user, project, _name(scope.get("domain", {})))
    return None


def _require_project(store: keystone.Keystone, project: str) -> None:
    if project in store.deleted_projects:
        raise state.Refusal(404, f"Could not find project: {project}.")


def _name(reference: Json) -> str:
    return reference.get("id") or reference.get("name") or ""


def _token_response(token: identity.Token, status: int) -> httpd.Response:
    response = httpd.Response.json(token.body, status)
    response.headers["X-Subject-Token"] = token.id
    return response


@route("GET", "/v3/auth/tokens", "tokens:show")
def validate(call: Call) -> httpd.Response:
    subject = call.request.headers.get("X-Subject-Token", "")
    if token := call.cloud.keystone.validate(subject):
        return _token_response(token, 200)
    raise state.Refusal(404, "Could not find token.")


@route("GET", "/v3/services", "services:list")
def services(call: Call) -> Json:
    entries = [
        {"id": name, "name": name, "type": name, "enabled": True}
        for name in call.cloud.endpoints()
    ]
    return {"services": call.filtered(entries)}


@route("GET", "/v3/regions", "regions:list")
def regions(call: Call) -> Json:
    return {"regions": [{"id": region} for region in call.cloud.regions]}


@route("GET", "/v3/projects/{}", "projects:show")
def show_project(call: Call, project: str) -> Json:
    if project != call.token.project_id:
        _require_admin(call, "get_project")
    _require_project(call.cloud.keystone, project)
    return {"project": {"id": project, "name": project, "enabled": True}}


@route("DELETE", "/v3/projects/{}", "projects:delete")
def delete_project(call: Call, project: str) -> None:
    _require_admin(call, "delete_project")
    call.cloud.keystone.delete_project(project)


def _require_admin(call: Call, action: str) -> None:
    if not call.token.is_admin:
        raise _not_authorized(action)


def _not_authorized(action: str) -> state.Refusal:
    return state.Refusal(
        403,
        "You are not authorized to perform the requested action: "
        f"identity:{action}.",
    )


@route("POST", "/v3/users", "users:create")
def create_trustee(call: Call) -> httpd.Response:
    user = records.Record(name=call.request.json()["user"]["name"])
    state.add(call.cloud.keystone.trustees, user)
    return httpd.Response.json({"user": user.fields()}, 201)


@route("GET", "/v3/users", "users:list")
def list_users(call: Call) -> Json:
    """Any name is a user here; only those with credentials matter."""
    _require_admin(call, "list_users")
    owners = {c.user_id for c in state.where(call.cloud.keystone.credentials)}
    return {"users": [{"id": user, "name": user} for user in sorted(owners)]}


@route("GET", "/v3/users/{}", "users:show")
def show_user(call: Call, user: str) -> Json:
    trustee = call.cloud.keystone.trustees.get(user)
    return {"user": {"id": user, "name": trustee.name if trustee else user}}


@route("DELETE", "/v3/users/{}", "users:delete")
def delete_user(call: Call, user: str) -> None:
    store = call.cloud.keystone
    owned = state.where(store.credentials, user_id=user)
    for credential in owned:
        del store.credentials[credential.id]
    if not owned:
        del store.trustees[call.find(store.trustees, user).id]
    for trust in state.where(store.trusts, name=user):
        del store.trusts[trust.id]


@route("POST", "/v3/OS-TRUST/trusts", "trusts:create")
def create_trust(call: Call) -> httpd.Response:
    wanted = call.request.json()["trust"]
    trust = records.Record(
        name=wanted["trustee_user_id"], project_id=wanted["project_id"]
    )
    state.add(call.cloud.keystone.trusts, trust)
    return httpd.Response.json({"trust": {**wanted, "id": trust.id}}, 201)


@route("DELETE", "/v3/OS-TRUST/trusts/{}", "trusts:delete")
def delete_trust(call: Call, trust: str) -> None:
    trusts = call.cloud.keystone.trusts
    del trusts[call.find(trusts, trust).id]


@route("POST", _CREDENTIALS, "credentials:create")
def create_credential(call: Call, user: str) -> httpd.Response:
    if user != call.token.user_id:
        raise _not_authorized("create_application_credential")
    if "application_credential" in call.token.body["token"]:
        raise state.Refusal(
            403,
            "Using method 'application_credential' is not allowed for "
            "managing additional application credentials.",
        )
    wanted = call.request.json()["application_credential"]
    name = wanted["name"]
    roles = [_name(role) for role in wanted.get("roles") or []]
    if lacking := sorted(set(roles) - set(call.token.roles)):
        raise state.Refusal(
            400,
            "Invalid application credential: Could not find role assignment "
            f"with role: {lacking[0]}.",
        )
    if state.where(_credentials(call, user), name=name):
        raise state.Refusal(409, f"Duplicate entry found with name {name}.")
    made = call.cloud.keystone.create_credential(call.token, name, roles)
    made.description = wanted.get("description") or ""
    body = {**_show(made), "secret": made.secret}
    return httpd.Response.json({"application_credential": body}, 201)


@route("GET", _CREDENTIALS, "credentials:list")
def list_credentials(call: Call, user: str) -> Json:
    found = [_show(c) for c in _credentials(call, user).values()]
    return {"application_credentials": call.filtered(found)}


@route("GET", _CREDENTIALS + "/{}", "credentials:show")
def show_credential(call: Call, user: str, credential: str) -> Json:
    found = call.find(_credentials(call, user), credential)
    return {"application_credential": _show(found)}


@route("DELETE", _CREDENTIALS + "/{}", "credentials:delete")
def delete_credential(call: Call, user: str, credential: str) -> None:
    everybodys = call.cloud.keystone.credentials
    # keystoneclient puts the caller's ID in the path, whoever the owner is.
    allowed = everybodys if call.token.is_admin else _credentials(call, user)
    del everybodys[call.find(allowed, credential).id]


def _credentials(call: Call, user: str) -> dict[str, records.Credential]:
    if user != call.token.user_id:
        _require_admin(call, "list_application_credentials")
    owned = state.where(call.cloud.keystone.credentials, user_id=user)
    return {credential.id: credential for credential in owned}


def _show(credential: records.Credential) -> Json:
    body = {**credential.fields(), "roles": keystone.named(credential.roles)}
    del body["secret"]
    body["unrestricted"] = False
    return body
