-- Fills, indexes, joins, groups and sorts a table in memory.
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)
INSERT INTO sale
SELECT i, i * 7919 % 50021, printf('item-%d', i * 104729 % 9973), i * 31 % 1000 / 10.0 FROM n;
CREATE INDEX by_customer ON sale(customer);
SELECT count(*), round(sum(a.price * b.price)) FROM sale a JOIN sale b USING (customer);
SELECT item, count(DISTINCT customer) AS buyers FROM sale
GROUP BY item ORDER BY buyers DESC, item LIMIT 3;
