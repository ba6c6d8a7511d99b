#include "support/Bodies.h"
#include "support/Cluster.h"
#include "support/Suite.h"

#include <thread>

namespace test {

/// Calls and scans while slots move and nodes come and go.
class ReshardingTest : public QObject
{
    Q_OBJECT
    Cluster m_cluster{3, true};
    std::unique_ptr<kv::Store> m_store;
    const quint16 m_slot = kv::hashSlot("t");

    qint64 redirects() { return total(*m_store, &kv::NodeStatus::redirects); }

    /// Scans `keys`, with `disturb` after the first page.
    void verifyScanMissesNothing(const QByteArrayList &keys, const std::function<void()> &disturb)
    {
        auto cursor = m_store->scan();
        QByteArrayList found = must(cursor.next()).items;
        disturb();
        found += drain(cursor);
        QCOMPARE(QSet(found.begin(), found.end()).size(), keys.size());
    }

private Q_SLOTS:
    void init()
    {
        m_cluster.awaitAgreement();
        m_cluster.flush();
        m_store = std::make_unique<kv::Store>(m_cluster.url());
        QVERIFY(becomesReady(*m_store));
    }

    void onlyTheRedirectedCallsAreResent()
    {
        const QByteArrayList keys = numbered("{t}", 10) + numbered("k", 90);
        m_cluster.moveSlot(m_slot, m_cluster.anotherPrimary(m_slot));
        for (const QByteArray &key : keys)
            m_store->increment(key);
        QCOMPARE(must(m_store->getMany(keys)), QList<Value>(100, "1"));
        QCOMPARE(redirects(), 20);
        must(m_store->getMany(keys));
        QCOMPARE(redirects(), 20);
    }

    void aHalfMigratedSlotServesManyKeyCalls()
    {
        must(m_store->putMany({{"{t}a", "1"}, {"{t}b", "2"}}));
        m_cluster.beginMigration(m_slot, m_cluster.anotherPrimary(m_slot));
        m_cluster.migrate({"{t}a"});
        QCOMPARE(must(m_store->getMany({"{t}a", "{t}b"})), (QList<Value>{"1", "2"}));
        must(m_store->putMany({{"{t}c", "3"}, {"{t}d", "4"}}));
        QCOMPARE(redirects(), 3);
        QCOMPARE(sorted(must(m_store->keys())), (QByteArrayList{"{t}a", "{t}b", "{t}c", "{t}d"}));

        kv::Pending<kv::Reply> split = m_store->execute({"MGET", "{t}a", "{t}b"});
        QVERIFY(eventually([&] {
            return !m_cluster.node(m_cluster.ownerOf(m_slot)).info("errorstat_TRYAGAIN").isEmpty();
        }));
        m_cluster.finishMigration();
        QCOMPARE(must(std::move(split)).items().size(), 2);
    }

    void aKeysCallsKeepTheirOrderWhileItsSlotMoves()
    {
        std::atomic<int> moves = 0;
        std::atomic<int> rounds = 0;
        const std::jthread mover([&](const std::stop_token &stop) {
            for (; moves < 12; ++moves) {
                m_cluster.moveSlot(m_slot, m_cluster.anotherPrimary(m_slot));
                // Redis would honour an ASK from one move during a later move to the same node.
                for (const int seen = rounds; rounds == seen && !stop.stop_requested();)
                    std::this_thread::yield();
            }
        });
        // Each increment tells how many took effect before it.
        for (qint64 expected = 1; moves < 12; ++rounds) {
            std::vector<kv::Pending<qint64>> increments;
            while (increments.size() < 1000)
                increments.push_back(m_store->increment("{t}n"));
            for (const auto &result : must(kv::whenAll(std::move(increments)))) {
                QCOMPARE(result.ok() ? "" : result.error().toString(), "");
                QCOMPARE(result.value(), expected++);
            }
        }
        QVERIFY(redirects() > 0);
    }

    void aScanSeesASlotThatMovesToAFinishedNode()
    {
        const QByteArrayList keys = numbered("{t}", 8000) << "other";
        must(m_store->putMany(selfValued(keys)));
        verifyScanMissesNothing(
            keys, [&] { m_cluster.moveSlot(m_slot, m_cluster.anotherPrimary(m_slot)); });
    }

    void aScanSeesASlotThatLeavesAndReturns()
    {
        const QByteArrayList keys = numbered("{t}", 8000);
        must(m_store->putMany(selfValued(keys)));
        const int home = m_cluster.ownerOf(m_slot);
        auto cursor = m_store->scan();
        QByteArrayList found = must(cursor.next()).items;
        m_cluster.moveSlot(m_slot, m_cluster.anotherPrimary(m_slot));
        m_cluster.awaitAgreement();
        m_cluster.moveSlot(m_slot, home);
        found += drain(cursor);
        QCOMPARE(QSet(found.begin(), found.end()).size(), keys.size());
    }

    void aScanSeesASlotThatStaysHalfMigrated()
    {
        const QByteArrayList keys = numbered("{t}", 8000);
        must(m_store->putMany(selfValued(keys)));
        verifyScanMissesNothing(keys, [&] {
            m_cluster.beginMigration(m_slot, m_cluster.anotherPrimary(m_slot));
            m_cluster.migrate(keys.first(4000));
        });
        m_cluster.finishMigration();
    }

    void scansOutlastAFailover()
    {
        const QByteArrayList keys = numbered("k", 20'000);
        m_store->hashPutMany("k0", selfValued(keys));
        must(m_store->putMany(selfValued(keys.sliced(1))));
        auto fields = m_store->hashScan("k0");
        QList<kv::Pair> found = must(fields.next()).items;
        verifyScanMissesNothing(
            keys, [&] { m_cluster.promote(m_cluster.replicaOf(m_cluster.ownerOf("k0"))); });
        found += drain(fields);
        QCOMPARE(QSet(found.begin(), found.end()).size(), keys.size());
    }

    void aKilledPrimarysKeysWorkAgainOnItsReplica()
    {
        must(m_store->transact(kv::TransactOptions(5s, 1), readAndAddOne, "{t}n"));
        const int primary = m_cluster.ownerOf(m_slot);
        m_cluster.node(primary).kill();
        QVERIFY(eventually([&] { return m_store->get("{t}n").wait().ok(); }));
        QCOMPARE(must(m_store->transact(readAndAddOne, "{t}n")), 2);
        QVERIFY(becomesReady(*m_store));
        m_cluster.node(primary).restart();
    }

    void aFrozenPrimaryIsLeftForItsReplica()
    {
        kv::Store patient(m_cluster.url("timeout=600000"));
        must(patient.transact(kv::TransactOptions(5s, 1), readAndAddOne, "{t}n"));
        Server &primary = m_cluster.node(m_cluster.ownerOf(m_slot));
        primary.setFrozen(true);
        const auto thaw = qScopeGuard([&] { primary.setFrozen(false); });
        QCOMPARE(must(patient.get("{t}n").withDeadline(60s)), Value("1"));
    }

    void aNodeIsAddedAndRemoved()
    {
        must(m_store->put("{t}k", "v"));
        const int home = m_cluster.ownerOf(m_slot);
        const int added = m_cluster.addNode();
        m_cluster.moveSlot(m_slot, added);
        QCOMPARE(must(m_store->get("{t}k")), Value("v"));
        QCOMPARE(m_store->statistics().nodes.size(), 4);

        m_cluster.awaitAgreement();
        m_cluster.moveSlot(m_slot, home);
        // It becomes a cluster of its own, which would accept any key.
        const Server &removed = m_cluster.node(added);
        removed.ask({"CLUSTER", "RESET"});
        removed.ask({"CONFIG", "SET", "cluster-node-timeout", "100000"});
        QCOMPARE(must(m_store->get("{t}k")), Value("v"));
        QVERIFY(eventually([&] { return m_store->statistics().nodes.size() == 3; }));
        QCOMPARE(removed.ask({"DBSIZE"}).toInteger(), 0);
    }
};

const bool hasResharding = addSuite<ReshardingTest>("resharding");

} // namespace test

#include "ReshardingTest.moc"
