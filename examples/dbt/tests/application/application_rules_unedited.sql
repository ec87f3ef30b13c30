-- Written by sqlscore for application as application_rules_unedited.sql, checksum c886121b9568.
{{ config(severity='error', tags=['application']) }}
-- depends_on: {{ ref('application_scores') }}
{%- set digests = {
  'application_scores': 'e7587905b4af9c5c67706871719372e0',
  'application_bands': 'e84d106e75e36081869c390924f7be46',
  'application_psi': '2e7c8a5f014e0a90d8c069797cb7dfe6',
  'application_drift': '43f5cee29749d661e335bdf0a658d420',
  'application_performance': '3ed154adb11d2f18d9f4b1be510b83ed',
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
