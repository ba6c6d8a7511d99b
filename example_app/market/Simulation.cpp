#include "Simulation.h"

#include <QtCore/QUuid>

namespace market {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

namespace {

constexpr Money startingFunds = 100'000;
constexpr int itemsEach = 8;

template<class T>
kv::Pending<void> allOf(std::vector<kv::Pending<T>> calls)
{
    const auto results = co_await kv::whenAll(std::move(calls));
    for (const kv::Result<T> &result : results.value()) {
        if (!result.ok())
            co_return result.error();
    }
    co_return {};
}

} // namespace

Simulation::Simulation(Market &market, int traders, quint32 seed) : m_market(market), m_random(seed)
{
    const QByteArray group = QUuid::createUuid().toByteArray(QUuid::Id128).left(8);
    for (int number = 1; number <= traders; ++number)
        m_traders.append("sim_" + group + '_' + QByteArray::number(number));
}

// Neighbours start with some item ids in common, which a careless trade would merge.
QByteArrayList Simulation::startingItems(qsizetype trader) const
{
    QByteArrayList items;
    for (int index = 0; index < itemsEach; ++index)
        items.append("Lot_" + QByteArray::number(trader * (itemsEach - 2) + index));
    return items;
}

kv::Pending<void> Simulation::setUp()
{
    std::vector<kv::Pending<Verdict>> added;
    added.reserve(m_traders.size());
    for (qsizetype index = 0; index < m_traders.size(); ++index)
        added.push_back(
            m_market.addUser(m_traders[index], u"Trader %1"_s.arg(index + 1), startingFunds));
    const kv::Result<void> joined = co_await allOf(std::move(added));
    if (!joined.ok())
        co_return joined;
    std::vector<kv::Pending<Verdict>> given;
    given.reserve(m_traders.size());
    for (qsizetype index = 0; index < m_traders.size(); ++index)
        given.push_back(m_market.give(m_traders[index], startingItems(index)));
    co_return co_await allOf(std::move(given));
}

kv::Pending<void> Simulation::run(std::chrono::milliseconds pause)
{
    std::vector<kv::Pending<void>> traders;
    for (const QByteArray &trader : std::as_const(m_traders))
        traders.push_back(trade(trader, m_run, pause));
    return allOf(std::move(traders));
}

kv::Pending<void> Simulation::trade(QByteArray trader, int run, std::chrono::milliseconds pause)
{
    while (m_run == run) {
        const bool lists = m_offers.size() <= m_random.bounded(3 * m_traders.size());
        kv::Pending<Verdict> step = lists ? listSomething(trader) : takeUpOffer(trader);
        const kv::Result<Verdict> verdict = co_await step;
        if (!verdict.ok()) {
            ++m_tally.failures;
            m_tally.lastFailure = verdict.error().toString();
        } else if (!verdict.value().isDone()) {
            ++m_tally.refusals;
        }
        if (!verdict.ok() || pause > 0ms)
            co_await kv::delay(verdict.ok() ? pause : 100ms);
    }
    co_return {};
}

kv::Pending<Verdict> Simulation::listSomething(QByteArray trader)
{
    const auto held = co_await m_market.store().setMembers(m_market.schema().inventory(trader));
    if (!held.ok())
        co_return held.error();
    if (held.value().isEmpty() && !m_offers.isEmpty())
        co_return co_await takeUpOffer(trader);
    const QByteArrayList items = held.value().values();
    const Listing offer{items.value(m_random.bounded(std::max<qsizetype>(items.size(), 1))), trader,
                        m_random.bounded(100, 5000)};
    const auto verdict = co_await m_market.list(trader, offer.item, offer.price);
    // After a failure it may be listed all the same.
    if (!verdict.ok() || verdict.value().isDone())
        m_offers.append(offer);
    m_tally.otherTrades += verdict.ok() && verdict.value().isDone() ? 1 : 0;
    co_return verdict;
}

// The offer stays on show meanwhile, so that traders race for it.
kv::Pending<Verdict> Simulation::takeUpOffer(QByteArray trader)
{
    const Listing offer = m_offers[m_random.bounded(m_offers.size())];
    const bool isOwn = offer.seller == trader;
    kv::Pending<Verdict> step = isOwn ? m_market.cancel(trader, offer.item)
                                      : m_market.buy(trader, offer.seller, offer.item, offer.price);
    const auto verdict = co_await step;
    if (!verdict.ok())
        co_return verdict;
    const Refusal refusal = verdict.value().refusal;
    if (refusal == Refusal::None || refusal == Refusal::NotListed
        || refusal == Refusal::PriceChanged)
        m_offers.removeOne(offer);
    if (refusal == Refusal::None)
        ++(isOwn ? m_tally.otherTrades : m_tally.purchases);
    co_return verdict;
}

// A scan, because ranks shift while other simulations trade.
kv::Pending<QList<Listing>> Simulation::ownListings()
{
    const QSet<QByteArray> traders(m_traders.begin(), m_traders.end());
    QHash<QByteArray, Listing> own;
    auto cursor = m_market.store().sortedScan(m_market.schema().listings());
    while (!cursor.atEnd()) {
        const auto page = co_await cursor.next();
        if (!page.ok())
            co_return page.error();
        for (const kv::ScoredMember &entry : page.value().items) {
            if (const Listing listing = Schema::listing(entry); traders.contains(listing.seller))
                own.insert(entry.member, listing);
        }
    }
    co_return own.values();
}

kv::Pending<QStringList> Simulation::audit()
{
    const auto users = co_await m_market.users(m_traders);
    const auto listings = co_await ownListings();
    if (!users.ok() || !listings.ok())
        co_return users.ok() ? listings.error() : users.error();

    QStringList differences;
    Money surplus = -startingFunds * m_traders.size();
    QMap<QByteArray, int> extraItems;
    for (qsizetype index = 0; index < m_traders.size(); ++index) {
        for (const QByteArray &item : startingItems(index))
            --extraItems[item];
    }
    for (const User &user : users.value()) {
        surplus += user.funds;
        if (user.funds < 0)
            differences.append(u"%1 is in debt"_s.arg(kv::quoted(user.id)));
        for (const QByteArray &item : user.inventory)
            ++extraItems[item];
    }
    for (const Listing &listing : listings.value())
        ++extraItems[listing.item];

    if (surplus != 0)
        differences.append(u"the traders' money is off by %1"_s.arg(formatMoney(surplus)));
    for (auto item = extraItems.cbegin(); item != extraItems.cend(); ++item) {
        if (*item != 0)
            differences.append(
                u"the count of item %1 is off by %2"_s.arg(kv::quoted(item.key())).arg(*item));
    }
    co_return differences;
}

kv::Pending<void> Simulation::cleanUp()
{
    const auto listings = co_await ownListings();
    if (!listings.ok())
        co_return listings.error();
    const Schema &schema = m_market.schema();
    std::vector<kv::Pending<bool>> removals;
    for (const Listing &listing : listings.value()) {
        removals.push_back(m_market.store().sortedRemove(
            schema.listings(), Schema::member(listing.item, listing.seller)));
    }
    for (const QByteArray &trader : std::as_const(m_traders)) {
        removals.push_back(m_market.store().remove(schema.inventory(trader)));
        removals.push_back(m_market.store().remove(schema.user(trader)));
    }
    co_return co_await allOf(std::move(removals));
}

} // namespace market
