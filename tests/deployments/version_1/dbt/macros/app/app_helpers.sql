-- Written by sqlscore for app as app_helpers.sql, checksum bb5ba57566d5.
{%- macro app_inputs(names, spellings, alias, columns) %}
  {%- for name in columns if name not in names %}
    {%- do exceptions.raise_compiler_error('app_score has no input ' ~ name ~ '. It reads ' ~ names | join(', ')) %}
  {%- endfor %}
  {%- set inputs = {} %}
  {%- for name in names %}
    {%- set usual = (alias ~ '.' if alias else '') ~ spellings[loop.index0] %}
    {%- do inputs.update({name: '(' ~ columns[name] ~ ')' if name in columns else usual}) %}
  {%- endfor %}
  {%- do return(inputs) %}
{%- endmacro %}

{#- New applications have no outcome and no sampling weight yet. Each absent column gets a stand-in. #}
{%- macro app_completed(relation, optional) %}
  {%- set found = adapter.get_columns_in_relation(relation) if execute and not relation.is_cte else [] %}
  {%- set present = found | map(attribute='name') | map('lower') | list %}
  {%- set added = [] %}
  {%- for name, quoted, value, effect in optional if present and name | lower not in present %}
    {%- do log(model.name ~ ': ' ~ relation.identifier ~ ' has no column ' ~ name ~ ', so ' ~ effect, info=true) %}
    {%- do added.append(value ~ ' AS ' ~ quoted) %}
  {%- endfor %}
  {%- do return('(SELECT *, ' ~ added | join(', ') ~ ' FROM ' ~ relation ~ ') AS completed' if added else relation) %}
{%- endmacro %}

{#- Rows of a table that was built in another way would not say which card scored them. #}
{%- macro app_check_record(table, digest) %}
  {%- if model.resource_type == 'model' %}
    {%- if digest not in adapter.get_columns_in_relation(table) | map(attribute='name') %}
      {%- do exceptions.raise_compiler_error(table ~ ' has no column ' ~ digest
        ~ ', so it was built with other options. Rename it or drop it, and run again.') %}
    {%- endif %}
  {%- endif %}
{%- endmacro %}
