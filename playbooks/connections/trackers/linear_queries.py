"""Every operation that is sent to Linear. Values travel only as variables."""

_ISSUE = "id identifier title description url"
_PAGE = "pageInfo { hasNextPage endCursor }"

TEAM = "query Team($key: String!) { teams(filter: {key: {eqIgnoreCase: $key}}) { nodes { id } } }"

# Nested pages multiply a query's cost, which may be 10,000 at most.
ISSUES = f"""query Issues($filter: IssueFilter!, $after: String) {{
  issues(filter: $filter, first: 100, after: $after) {{
    nodes {{ id title createdAt labels(first: 50) {{ nodes {{ name }} }} }} {_PAGE}
  }}
}}"""

ISSUE = f"query Issue($id: String!) {{ issue(id: $id) {{ {_ISSUE} state {{ type }} team {{ id }} }} }}"

STATES = """query States($team: ID!, $type: String!) {
  workflowStates(filter: {team: {id: {eq: $team}}, type: {eq: $type}}) { nodes { id position } }
}"""

LABELS = """query Labels($team: ID!, $name: String!) {
  issueLabels(filter: {name: {eqIgnoreCase: $name}, or: [{team: {id: {eq: $team}}}, {team: {null: true}}]}) {
    nodes { id }
  }
}"""

COMMENTS = """query Comments($id: String!, $text: String!) {
  issue(id: $id) { comments(filter: {body: {contains: $text}}, first: 1) { nodes { id } } }
}"""

CREATE_LABEL = """mutation CreateLabel($input: IssueLabelCreateInput!) {
  issueLabelCreate(input: $input) { success issueLabel { id } }
}"""

CREATE_COMMENT = "mutation CreateComment($input: CommentCreateInput!) { commentCreate(input: $input) { success } }"

CREATE_ISSUE = f"""mutation CreateIssue($input: IssueCreateInput!) {{
  issueCreate(input: $input) {{ success issue {{ {_ISSUE} }} }}
}}"""

UPDATE_ISSUE = """mutation UpdateIssue($id: String!, $input: IssueUpdateInput!) {
  issueUpdate(id: $id, input: $input) { success }
}"""
