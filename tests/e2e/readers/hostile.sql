-- Puts the worst that a node could send into every text of a database: a formula, markup, escape
-- codes, a C1 control, a bidi override, a character that XML forbids, and bytes that are no UTF-8.
CREATE TEMP TABLE evil AS
SELECT '=1+1;@x,"''></title></td>]]><script>x()</script><img src=x>&lt;\%s%n'
       || char(27, 91, 50, 74, 7, 9, 13, 10, 127, 155, 8238, 65535) || CAST(x'ffc0' AS TEXT) AS it;

UPDATE campaigns SET label = (SELECT it FROM evil);
UPDATE notes SET text = (SELECT it FROM evil);
UPDATE nodes SET (name, reason, kernel, ofed, switch_group, display_name, shape) =
    (SELECT it || name, it, it, it, it, it, it FROM evil);
UPDATE hcas SET (name, label, rail, reason, pci, firmware, guid) =
    (SELECT it, it || label, it || rail, it, it, it, it FROM evil);
INSERT INTO ceilings SELECT 1000, 200, it, 120 FROM evil;
UPDATE hcas SET ceiling = 1000;
UPDATE pairs SET reason = (SELECT it FROM evil);
UPDATE measurements SET error = (SELECT it FROM evil),
    other_figures = json_object('gpu', char(27, 127, 155, 8238)) WHERE status = 'fail';
UPDATE findings SET (hca, message, advice, evidence) =
    (SELECT it || hca, it, it, json_array(substr(it, 1, 79)) FROM evil);
INSERT INTO followups (campaign, origin, severity, kind, node, hca, message)
SELECT id, id, 'fault', 'slow', it, it, it FROM campaigns, evil;
INSERT INTO obeyed_exclusions (campaign, node, hca, reason, time)
SELECT id, it, it, it, 0 FROM campaigns, evil;
-- Two HCAs of a node may even claim one name.
UPDATE hcas SET label = (SELECT it FROM evil) WHERE node = (SELECT max(node) FROM hcas);
