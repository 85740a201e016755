-- Inserts, indexes, grouping, a join, a scan and an update.
CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, g INT, s TEXT);
WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 300000)
INSERT INTO t
SELECT i, (i * 2654435761) % 1000003, i % 997, printf('row-%08x', (i * 40503) % 9999991) FROM c;
CREATE INDEX tk ON t(k);
CREATE INDEX ts ON t(s);
SELECT g, count(*), sum(k), max(s) FROM t GROUP BY g ORDER BY 3 DESC LIMIT 3;
SELECT count(*) FROM t a JOIN t b ON a.k = b.id;
SELECT count(*) FROM t WHERE s LIKE '%a_b%';
UPDATE t SET k = k + 1 WHERE g < 200;
SELECT sum(k) FROM t;
