"""PostgreSQL's catalog, and replacing an object there without losing or widening its grants."""

from collections.abc import Iterator

from sqlscore.engines.alchemy import Alchemy
from sqlscore.engines.catalog import Catalog, Stored, refuse_to_lose
from sqlscore.errors import SqlscoreError, listing
from sqlscore.sql.core import nodes
from sqlscore.sql.core.relation import Column, Storage

_STORAGES: dict[str, Storage] = {
    **dict.fromkeys(("int2", "int4", "int8"), "integer"),
    **{"float8": "double", "float4": "real", "numeric": "decimal", "bool": "boolean"},
    **dict.fromkeys(("text", "varchar"), "text"),
    **dict.fromkeys(("bpchar", "name", "citext", "uuid", "enum"), "label"),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "date"),
}
_OBJECTS = """
    SELECT '', n.nspname, c.relname,
        CASE WHEN c.relkind = 'v' THEN 'view' WHEN c.relkind IN ('r', 'p') THEN 'table' ELSE 'other' END,
        coalesce(obj_description(c.oid, 'pg_class'), '')
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE {}"""
_GRANTEE = "CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(grantee)) END"
_FIRST_WITH_SECURITY_INVOKER = 150000


class PostgresCatalog(Catalog):
    engine: Alchemy
    views_pin_types = True

    def begin(self, write: bool) -> None:
        # One snapshot serves every query of a fit. JIT takes longer to compile a card than it saves.
        self.engine.rows("SET TRANSACTION " + ("READ WRITE" if write else "ISOLATION LEVEL REPEATABLE READ, READ ONLY"))
        self.engine.rows("SET LOCAL jit = off")
        self.engine.rows("SET LOCAL extra_float_digits = 3")

    def search_path(self) -> list[tuple[str, str]]:
        return [("", schema) for (schema,) in self.engine.rows("SELECT unnest(current_schemas(false))::text")]

    def objects(self, database: str, schema: str, name: str | None = None) -> list[Stored]:
        named = f"lower(c.relname) = lower({self.literal(name)})" if name else "c.relkind IN ('r', 'p', 'v', 'm', 'f')"
        return self._objects(f"n.nspname = {self.literal(schema)} AND {named}")

    def _objects(self, condition: str) -> list[Stored]:
        return [Stored(*row) for row in self.engine.rows(_OBJECTS.format(condition))]

    def _oid(self, stored: Stored) -> str:
        return f"({self.literal(self.name_of(stored))})::regclass::oid"

    def columns(self, stored: Stored) -> list[Column]:
        found = self.engine.rows(f"""
            SELECT a.attname, format_type(b.oid, greatest(a.atttypmod, t.typtypmod)),
                CASE WHEN b.typtype = 'e' THEN 'enum' ELSE b.typname END,
                ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = b.oid ORDER BY enumsortorder)
            FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
            JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
            WHERE a.attrelid = {self._oid(stored)} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum""")
        return [
            Column(name, nodes.column(name), _STORAGES.get(base, "other"), type, order=labels)
            for name, type, base, labels in found
        ]

    def definition(self, view: Stored) -> str:
        """The text depends on the search path, so that is emptied for the moment."""
        self.engine.rows("SAVEPOINT definition")
        self.engine.rows("SET LOCAL search_path = ''")
        query = f"SELECT concat(pg_get_viewdef(oid), reloptions) FROM pg_class WHERE oid = {self._oid(view)}"
        ((text,),) = self.engine.rows(query)
        self.engine.rows("ROLLBACK TO definition")
        return str(text)

    def reads(self, stored: Stored) -> Iterator[Stored]:
        """Follow views to their tables, tables to their partitions, and those back up to their parents."""
        yield from self._objects(f"""c.oid IN (
            WITH RECURSIVE links(reader, source) AS (
                SELECT r.ev_class, d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid
                WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass
                UNION SELECT inhparent, inhrelid FROM pg_inherits),
            down(id) AS (SELECT {self._oid(stored)} UNION SELECT source FROM down JOIN links ON reader = id),
            up(id) AS (SELECT id FROM down UNION SELECT inhparent FROM up JOIN pg_inherits ON inhrelid = id)
            SELECT id FROM up)""")

    def view_statements(self, view: Stored, query: str, comment: str, row_level: bool) -> list[str]:
        if int(self.engine.rows("SHOW server_version_num")[0][0]) < _FIRST_WITH_SECURITY_INVOKER:
            raise SqlscoreError("Views need PostgreSQL 15 or later. Before that they would bypass row security.")
        statements = super().view_statements(view, query, comment, row_level)
        if view.kind is None:
            return statements
        # CREATE OR REPLACE resets any option that is not said again, such as security_barrier.
        found = self.engine.rows(f"SELECT unnest(reloptions) FROM pg_class WHERE oid = {self._oid(view)}")
        options = dict(each.split("=", 1) for (each,) in found) | ({"security_invoker": "true"} if row_level else {})
        if options:
            listed = ", ".join(f"{name} = {value}" for name, value in options.items())
            statements[0] = f"CREATE OR REPLACE VIEW {self.name_of(view)} WITH ({listed}) AS\n{query}"
        old, new = self.engine.shape(f"SELECT * FROM {self.name_of(view)}"), self.engine.shape(query)
        # CREATE OR REPLACE can only append columns.
        return statements if new[: len(old)] == old else self._recreated(view, statements, [name for name, *_ in new])

    def take_turn(self, table: Stored) -> None:
        # LOCK TABLE would need the right to change rows, which the writer of a log should not have.
        self.engine.rows(f"SELECT pg_advisory_xact_lock(hashtext('sqlscore'), {self._oid(table)}::int)")

    def refill_statements(self, table: Stored, query: str) -> list[str]:
        return [f"TRUNCATE {self.name_of(table)}", f"INSERT INTO {self.name_of(table)} {query}"]

    def table_statements(self, table: Stored, query: str) -> list[str]:
        create = [f"CREATE TABLE {self.name_of(table)} AS {query}", *self.commented(table)]
        return self._recreated(table, create, [column for column, *_ in self.engine.shape(query)])

    def _attached(self, stored: Stored) -> list[str]:
        """Return what DROP would take with it: indexes, constraints, triggers, policies, rules and the like."""
        oid = self._oid(stored)
        found = self.engine.rows(f"""
            SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid = {oid} AND deptype = 'a'
            UNION SELECT 'row security' FROM pg_class WHERE oid = {oid} AND relrowsecurity
            UNION SELECT 'partitioning' FROM pg_class WHERE oid = {oid} AND (relkind = 'p' OR relispartition)
            UNION SELECT 'NOT NULL on ' || attname FROM pg_attribute WHERE attrelid = {oid} AND attnum > 0
                AND attnotnull
            UNION SELECT 'security label' FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid = {oid}
            ORDER BY 1""")
        return [what for (what,) in found]

    def _recreated(self, stored: Stored, create: list[str], columns: list[str]) -> list[str]:
        oid, name, kind = self._oid(stored), self.name_of(stored), str(stored.kind).upper()
        dependants = self._objects(f"""c.oid <> {oid} AND c.oid IN (
            SELECT r.ev_class FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid
            WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = {oid})""")
        if dependants:
            raise SqlscoreError(
                f"{stored} would get other columns, for which it must be dropped, but {listing(dependants)} "
                "depends on it. Keep its columns the same with --keep, or drop what depends on it first. "
                "Nothing was changed."
            )
        refuse_to_lose(stored, self._attached(stored))
        grants = self.engine.rows(f"""
            SELECT privilege_type, attname, {_GRANTEE}, is_grantable FROM (
                SELECT NULL::text AS attname, (aclexplode(relacl)).*, relowner FROM pg_class WHERE oid = {oid}
                UNION ALL
                SELECT attname, (aclexplode(attacl)).*, 0 FROM pg_attribute WHERE attrelid = {oid}) acl
            WHERE grantee <> relowner OR attname IS NOT NULL ORDER BY 3, 1, 2""")
        # Default privileges would otherwise hand the new object to roles that the old one was kept from.
        defaults = self.engine.rows(f"""
            SELECT DISTINCT {_GRANTEE} FROM pg_default_acl, aclexplode(defaclacl)
            WHERE defaclobjtype = 'r' AND pg_get_userbyid(defaclrole) = current_user AND grantee <> defaclrole""")
        ((owner, is_ours),) = self.engine.rows(f"""
            SELECT quote_ident(pg_get_userbyid(relowner)), pg_get_userbyid(relowner) = current_user
            FROM pg_class WHERE oid = {oid}""")
        return [
            f"DROP {kind} {name}",
            *create,
            *(f"REVOKE ALL ON {name} FROM {grantee}" for (grantee,) in defaults),
            *(
                f"GRANT {privilege}{f' ({self.engine.sql(nodes.name(column))})' if column else ''} ON {name} "
                f"TO {grantee}{' WITH GRANT OPTION' * grantable}"
                for privilege, column, grantee, grantable in grants
                if column is None or column in columns
            ),
            *([] if is_ours else [f"ALTER {kind} {name} OWNER TO {owner}"]),
        ]
