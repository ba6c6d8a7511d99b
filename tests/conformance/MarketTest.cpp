#include "market/Simulation.h"
#include "market/Story.h"
#include "support/Backends.h"

namespace test {

using market::Refusal;
using market::Verdict;

/// The market's rules, under a cluster's one-slot rule everywhere.
class MarketTest : public EveryBackend
{
    Q_OBJECT
    std::unique_ptr<kv::Store> m_strict;
    std::unique_ptr<market::Market> m_market;

    market::Market &afterStory()
    {
        m_market.reset();
        m_strict = openWithin({}, u"slots=strict"_s);
        m_market = std::make_unique<market::Market>(*m_strict);
        if (!must(market::playStory(*m_market, [](const QString &) {})).isDone())
            fail(u"the story was refused"_s, Place::current());
        return *m_market;
    }

    /// Each user as "id funds items", then each listing.
    QByteArrayList holdings()
    {
        QByteArrayList lines;
        for (const market::User &user : must(m_market->users(must(m_market->userIds()))))
            lines.append(user.id + ' ' + QByteArray::number(user.funds) + ' '
                         + user.inventory.join(','));
        for (const market::Listing &listing : must(m_market->listings()))
            lines.append(listing.item + " from " + listing.seller);
        return lines;
    }

    static bool isDone(kv::Pending<Verdict> trade) { return must(std::move(trade)).isDone(); }

public:
    MarketTest() : EveryBackend({u"cluster?commit=watch"_s}) {}

private Q_SLOTS:
    void theReferenceStory()
    {
        afterStory();
        QCOMPARE(holdings(), (QByteArrayList{"001 19700 ItemL,ItemN", "002 0 ItemM"}));
    }

    void eachRuleHasItsOwnMessageAndChangesNothing()
    {
        market::Market &market = afterStory();
        QVERIFY(isDone(market.list("001", "ItemL", 5)));
        const QByteArrayList before = holdings();
        std::vector<std::pair<Refusal, kv::Pending<Verdict>>> cases;
        cases.emplace_back(Refusal::NotInInventory, market.list("001", "ItemM", 1));
        cases.emplace_back(Refusal::NotListed, market.buy("002", "001", "ItemN"));
        cases.emplace_back(Refusal::NotListed, market.cancel("002", "ItemL"));
        cases.emplace_back(Refusal::TooLittleMoney, market.buy("002", "001", "ItemL"));
        cases.emplace_back(Refusal::PriceChanged, market.buy("002", "001", "ItemL", 4));
        cases.emplace_back(Refusal::OwnListing, market.buy("001", "001", "ItemL"));
        cases.emplace_back(Refusal::UnknownUser, market.buy("003", "001", "ItemL"));
        cases.emplace_back(Refusal::UnknownUser, market.give("004", {"ItemX"}));
        cases.emplace_back(Refusal::DuplicateUser, market.addUser("001", "Eve", 1));
        cases.emplace_back(Refusal::NegativeFunds, market.addUser("003", "Eve", -1));
        cases.emplace_back(Refusal::BadPrice, market.list("001", "ItemN", -1));
        cases.emplace_back(Refusal::BadPrice, market.list("001", "ItemN", (qint64(1) << 53) + 1));
        cases.emplace_back(Refusal::AlreadyHeld, market.give("001", {"ItemX", "ItemN"}));
        cases.emplace_back(Refusal::AlreadyListed, market.give("001", {"ItemL"}));
        QSet<QString> reasons;
        for (auto &[refusal, trade] : cases) {
            const Verdict verdict = must(std::move(trade));
            QVERIFY2(verdict.refusal == refusal, qPrintable(verdict.reason));
            reasons.insert(verdict.reason);
        }
        QCOMPARE(reasons.size(), cases.size());
        QCOMPARE(holdings(), before);
    }

    void twoItemsOfOneIdNeverMerge()
    {
        market::Market &market = afterStory();
        QVERIFY(isDone(market.give("001", {"ItemM"})) && isDone(market.list("001", "ItemM", 0)));
        QCOMPARE(must(market.buy("002", "001", "ItemM")).refusal, Refusal::AlreadyHeld);
        QVERIFY(isDone(market.list("002", "ItemM", 0))
                && isDone(market.buy("002", "001", "ItemM")));
        QCOMPARE(must(market.cancel("002", "ItemM")).refusal, Refusal::AlreadyHeld);
        QCOMPARE(must(market.list("002", "ItemM", 1)).refusal, Refusal::AlreadyListed);
        QCOMPARE(holdings().mid(1), (QByteArrayList{"002 0 ItemM", "ItemM from 002"}));
    }

    void idsMayHoldTheDivider()
    {
        market::Market &market = afterStory();
        for (const auto &[seller, item] :
             QList<kv::Pair>{{"c", "a_b"}, {"b_c", "a"}, {"b%5Fc", "a"}}) {
            QVERIFY(isDone(market.addUser(seller, "", 0)) && isDone(market.give(seller, {item})));
            QVERIFY(isDone(market.list(seller, item, 1)));
        }
        QVERIFY(isDone(market.buy("001", "b_c", "a")));
        QCOMPARE(holdings().mid(2),
                 (QByteArrayList{"b%5Fc 0 ", "b_c 1 ", "c 0 ", "a from b%5Fc", "a_b from c"}));
    }

    void aSellersOverflowLosesNothing()
    {
        market::Market &market = afterStory();
        QVERIFY(isDone(market.addUser("rich", "", std::numeric_limits<qint64>::max())));
        QVERIFY(isDone(market.give("rich", {"x"})) && isDone(market.list("rich", "x", 1)));
        const QByteArrayList before = holdings();
        VERIFY_FAILS(market.buy("001", "rich", "x"), ErrorCode::NotANumber, "overflow");
        QCOMPARE(holdings(), before);
    }

    void ofFiftyPurchasesOfOneListingOneWins()
    {
        market::Market &market = afterStory();
        QVERIFY(isDone(market.list("001", "ItemL", 7)));
        const QByteArrayList buyers = numbered("buyer", 50);
        for (const QByteArray &buyer : buyers)
            QVERIFY(isDone(market.addUser(buyer, "", 10)));
        std::vector<kv::Pending<Verdict>> purchases;
        for (const QByteArray &buyer : buyers)
            purchases.push_back(market.buy(buyer, "001", "ItemL"));
        const auto verdicts = must(kv::whenAll(std::move(purchases)));
        QCOMPARE(
            std::ranges::count_if(verdicts, [](const auto &each) { return each.value().isDone(); }),
            1);
        const QByteArray all = holdings().join('\n');
        QVERIFY(all.startsWith("001 19707 ItemN"));
        QCOMPARE(all.count(" 3 ItemL"), 1);
        QCOMPARE(all.count(" 10 "), 49);
    }

    void theAuditPassesAfterTradingAndNoticesADifference()
    {
        market::Market &market = afterStory();
        market::Simulation simulation(market, 8, 1);
        must(simulation.setUp());
        kv::Pending<void> trading = simulation.run();
        QVERIFY(eventually([&] { return simulation.tally().purchases > 100; }));
        simulation.stop();
        must(std::move(trading));
        QCOMPARE(simulation.tally().lastFailure, "");
        QCOMPARE(must(simulation.audit()), QStringList());

        const QByteArray trader = must(market.userIds()).last();
        m_strict->hashIncrement(market.schema().user(trader), "funds");
        m_strict->setAdd(market.schema().inventory(trader), "forged");
        QCOMPARE(must(simulation.audit()).size(), 2);
        must(simulation.cleanUp());
        QCOMPARE(holdings().size(), 2);
    }
};

const bool hasMarket = addSuite<MarketTest>("market");

} // namespace test

#include "MarketTest.moc"
