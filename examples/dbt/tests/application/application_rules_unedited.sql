-- Written by sqlscore for application as application_rules_unedited.sql, checksum e53a14ade1f3.
{{ config(severity='error', tags=['application']) }}
-- depends_on: {{ ref('application_scores') }}
{%- set digests = {
  'application_scores': 'e7587905b4af9c5c67706871719372e0',
  'application_bands': '57e2c2f459d6734b41e341ef921737fb',
  'application_psi': 'd5f04fcf8a8a24a57cb3fe5ef68ffaf9',
  'application_drift': '4c7ab491735e71cad76310d804e9aba2',
  'application_performance': '362f127048f009539f3c6b4500f06ea7',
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
