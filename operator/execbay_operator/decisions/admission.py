"""Whether a Workspace may be in the account that it names, and keeps to a template where it must. Pure."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta

from execbay_crds.account import Account
from execbay_crds.bounds import Bounds
from execbay_crds.holding import Share, lack_of_room, lack_of_storage
from execbay_crds.meta import ACCOUNT_LABEL
from execbay_crds.plans import Refusal, Terms
from execbay_crds.quantity import amount
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Workspace, WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplate
from execbay_operator.model.claims import Claim
from execbay_operator.model.observed import Observed

# `expiresAt` is worked out on another clock than the one that dates the creation.
_CLOCK_SKEW = timedelta(minutes=1)
_NAMED_AT_MOST = 5


def lack_of_account(workspace: Workspace, account: Account | None, is_required: bool) -> Refusal | None:
    name, namespace = workspace.spec.account, workspace.metadata.namespace
    if name and account is None:
        return Refusal(Reason.ACCOUNT_MISSING, f"There is no Account {name} in {namespace}.")
    if is_required and name is None:
        message = f"A Workspace in {namespace} must belong to an Account. Set spec.account."
        return Refusal(Reason.ACCOUNT_REQUIRED, message)
    return None


def hold_to_template(
    workspace: Workspace, templates: Mapping[str, WorkspaceTemplate | None]
) -> tuple[dict[str, str], Refusal | None]:
    """Returns the digests of the accepted fields. They stay so, whatever the template becomes."""
    spec, metadata = workspace.spec, workspace.metadata
    digests = {name: spec.digest_of(name) for name in WorkspaceSpec.model_fields}
    before = workspace.status.accepted or {}
    if any(before.get(name) != digests[name] for name in ("account", "template")):
        before = {}
    if not (changed := [name for name, digest in digests.items() if before.get(name) != digest]):
        return before, None
    chosen = spec.template or next(iter(templates))
    if (template := templates.get(chosen)) is None:
        flaw = (
            "does not exist"
            if chosen in templates
            else f"is not one of the account's: {', '.join(templates)}"
        )
        return before, Refusal(Reason.OVER_TEMPLATE, f"The template {chosen} {flaw}.")
    assert metadata.creation_timestamp
    excesses = Bounds(template.spec, metadata.creation_timestamp + _CLOCK_SKEW).excesses(spec)
    accepted = before | {name: digests[name] for name in changed if name not in excesses}
    if not (flaws := [excesses[name] for name in changed if name in excesses]):
        return accepted, None
    message = f"It departs from the template {chosen}: {' '.join(flaws[:_NAMED_AT_MOST])}"
    return accepted, Refusal(Reason.OVER_TEMPLATE, message)


def share_of(terms: Terms) -> Share:
    """Whether it may run is asked at each start."""
    return Share(int(amount(terms.workspace.spec.storage.size)), is_running=False)


def has_grown(terms: Terms) -> bool:
    held = terms.workspace.status.limits
    return held is not None and share_of(terms).storage_bytes > amount(held.storage)


def over_limit(terms: Terms, account: Account, others: Collection[Share], is_member: bool) -> Refusal | None:
    """Lowering a limit takes nothing from a member, so only its growth is held against that."""
    lack = (lack_of_storage if is_member else lack_of_room)(account, others, share_of(terms))
    return Refusal(Reason.OVER_LIMIT, lack) if lack else None


def without_anothers_files(seen: Observed) -> Observed:
    """What was retained under its name is neither mounted nor made its own, if it is not its account's."""
    foreign = [each for each in (*seen.claims, *seen.work_claims) if _is_anothers(each, seen.workspace)]
    if not foreign:
        return seen
    name, account = foreign[0].metadata.name, seen.workspace.spec.account
    message = (
        f"The claim {name} holds files that are not the account {account}'s. Choose another name, or give "
        f"the claim the label {ACCOUNT_LABEL}={account}."
    )
    terms = seen.terms.barred(Refusal(Reason.FILES_OF_ANOTHER, message))
    return replace(seen, terms=terms, claims=[], work_claims=[], records=[])


def _is_anothers(claim: Claim, workspace: Workspace) -> bool:
    account, labelled = workspace.spec.account, claim.metadata.labels.get(ACCOUNT_LABEL)
    if account in (None, labelled) or claim.metadata.controller_uid or claim.is_going:
        return False
    # One that has its volume takes it along into an account.
    if workspace.status.volume_claim_name:
        return False
    return labelled is not None or workspace.creator is not None
