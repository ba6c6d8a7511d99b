#include "ListingsModel.h"

namespace market::gui {

namespace {

constexpr int pageSize = 100;
constexpr qsizetype mostPages = 4;

} // namespace

ListingsModel::ListingsModel(LiveMarket &live, QObject *parent)
    : QAbstractTableModel(parent), m_live(live)
{
    connect(&live, &LiveMarket::reset, &m_reloader, &Reloader::request);
    connect(&live, &LiveMarket::listingsChanged, &m_reloader, &Reloader::request);
    connect(&m_reloader, &Reloader::failed, &live,
            qOverload<const kv::Error &>(&LiveMarket::announce));
}

int ListingsModel::rowCount(const QModelIndex &parent) const
{
    return parent.isValid() ? 0 : m_rows;
}

int ListingsModel::columnCount(const QModelIndex &parent) const
{
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant ListingsModel::data(const QModelIndex &index, int role) const
{
    if (role == Qt::TextAlignmentRole)
        return headerData(index.column(), Qt::Horizontal, role);
    if (role != Qt::DisplayRole)
        return {};
    const int page = index.row() / pageSize;
    if (m_wantedPages.last() != page) {
        const bool isNew = !m_wantedPages.removeOne(page);
        m_wantedPages.append(page);
        if (m_wantedPages.size() > mostPages)
            m_wantedPages.removeFirst();
        if (isNew)
            m_reloader.request();
    }
    const std::optional<Listing> listing = listingAt(index.row());
    if (!listing)
        return index.column() == Item ? tr("Loading…") : QString();
    if (index.column() == Price)
        return formatMoney(listing->price);
    return QString::fromUtf8(index.column() == Item ? listing->item : listing->seller);
}

QVariant ListingsModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (role == Qt::TextAlignmentRole)
        return ((section == Price ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter).toInt();
    if (role != Qt::DisplayRole || orientation != Qt::Horizontal)
        return {};
    return QStringList{tr("Item"), tr("Seller"), tr("Price")}.value(section);
}

std::optional<Listing> ListingsModel::listingAt(int row) const
{
    const auto page = m_pages.find(row / pageSize);
    if (row < 0 || page == m_pages.end() || row % pageSize >= page->second.size())
        return std::nullopt;
    return page->second[row % pageSize];
}

int ListingsModel::rowOf(const Listing &listing) const
{
    for (const auto &[page, listings] : m_pages) {
        for (int index = 0; index < listings.size(); ++index) {
            if (listings[index].item == listing.item && listings[index].seller == listing.seller)
                return page * pageSize + index;
        }
    }
    return -1;
}

kv::Pending<void> ListingsModel::load()
{
    const QList<int> numbers = m_wantedPages;
    std::vector<kv::Pending<QList<Listing>>> asked;
    for (const qint64 page : numbers)
        asked.push_back(m_live.market().listings(page * pageSize, (page + 1) * pageSize - 1));
    const auto count = co_await m_live.market().listingCount();
    const auto pages = co_await kv::whenAll(std::move(asked));
    if (!count.ok())
        co_return count.error();

    std::map<int, QList<Listing>> loaded;
    for (qsizetype index = 0; index < numbers.size(); ++index) {
        if (!pages.value()[index].ok())
            co_return pages.value()[index].error();
        loaded[numbers[index]] = pages.value()[index].value();
    }
    Q_EMIT aboutToReload();
    m_pages = std::move(loaded);
    resize(int(std::min<qint64>(count.value(), std::numeric_limits<int>::max())));
    for (const int page : numbers) {
        const int last = std::min(m_rows - 1, page * pageSize + pageSize - 1);
        if (page * pageSize <= last)
            Q_EMIT dataChanged(index(page * pageSize, 0), index(last, ColumnCount - 1));
    }
    Q_EMIT reloaded();
    co_return {};
}

// Rows come and go at the end, and the rest change in place, so that the view keeps its position.
void ListingsModel::resize(int rows)
{
    if (rows > m_rows) {
        beginInsertRows({}, m_rows, rows - 1);
        m_rows = rows;
        endInsertRows();
    } else if (rows < m_rows) {
        beginRemoveRows({}, rows, m_rows - 1);
        m_rows = rows;
        endRemoveRows();
    }
}

} // namespace market::gui
