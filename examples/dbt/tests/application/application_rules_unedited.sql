-- Written by sqlscore for application as application_rules_unedited.sql, checksum a604284866a3.
{{ config(severity='error', tags=['application']) }}
-- depends_on: {{ ref('application_scores') }}
{%- set digests = {
  'application_scores': 'e7587905b4af9c5c67706871719372e0',
  'application_bands': 'c8860982a24b3034b24cc1fbfe56e7d0',
  'application_psi': '0cb5f5f151654bed7fe02e3d50adfd43',
  'application_drift': '7797c4019879e93e59a83d74d38a310f',
  'application_performance': 'a89ecb0e892be73030a43eec52cff2d4',
} %}

SELECT CAST(NULL AS TEXT) AS edited_model WHERE 1 = 0
{%- for node in (graph.nodes.values() if execute else []) %}
  {%- if node.resource_type == 'model' and node.package_name == model.package_name and node.name in digests %}
    {%- set tokens = modules.re.findall('--.*|"[^"]*"|(\x27(?:[^\x27\x5c\x5c]|\x5c\x5c.)*\x27|[-+<>=.]|[0-9]+)', node.raw_code.split('target.type', 1)[-1]) %}
    {%- if local_md5(tokens | join) != digests[node.name] %}
UNION ALL SELECT '{{ node.name }}'
    {%- endif %}
  {%- endif %}
{%- endfor %}
