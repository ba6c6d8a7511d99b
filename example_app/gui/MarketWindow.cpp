#include "MarketWindow.h"

#include "AccountPanel.h"
#include "ListingsPanel.h"

#include <QtWidgets/QHBoxLayout>

namespace market::gui {

using namespace std::chrono_literals;

namespace {

constexpr QColor good(0x1a, 0x8a, 0x3c);
constexpr QColor waiting(0xb3, 0x74, 0x00);
constexpr QColor bad(0xd0, 0x30, 0x30);

void setColouredText(QLabel &label, const QString &text, const QColor &colour)
{
    QPalette palette;
    palette.setColor(QPalette::WindowText, colour);
    label.setPalette(palette);
    label.setText(text);
}

qint64 tradesOf(const Simulation &simulation)
{
    return simulation.tally().purchases + simulation.tally().otherTrades;
}

} // namespace

MarketWindow::MarketWindow(const QString &url, QByteArray prefix) : m_prefix(std::move(prefix))
{
    arrange();
    connect(m_url, &QLineEdit::returnPressed, this, &MarketWindow::openUrl);
    connect(m_open, &QPushButton::clicked, this, &MarketWindow::openUrl);
    connect(m_trade, &QPushButton::toggled, this, &MarketWindow::setTrading);
    m_rateTimer.callOnTimeout(this, &MarketWindow::showRate);
    m_url->setText(url);
    openUrl();
}

MarketWindow::~MarketWindow()
{
    removePanels();
}

void MarketWindow::arrange()
{
    setWindowTitle(tr("KvBridge market"));
    resize(860, 520);
    m_url->setObjectName("url");
    m_url->setPlaceholderText(tr("memory:, sqlite:market.db or redis://127.0.0.1:7000"));
    m_state->setObjectName("state");
    m_state->setMinimumWidth(fontMetrics().horizontalAdvance(tr("● Reconnecting…")));
    m_message->setObjectName("message");
    m_message->setWordWrap(true);
    m_rate->setObjectName("rate");
    m_trade->setObjectName("trade");
    m_trade->setCheckable(true);
    m_panels->setChildrenCollapsible(false);
    for (QLabel *label : {m_state, m_message, m_rate})
        label->setTextFormat(Qt::PlainText);

    auto *caption = new QLabel(tr("&Store:"));
    caption->setBuddy(m_url);
    auto *top = new QHBoxLayout;
    for (QWidget *widget : std::initializer_list<QWidget *>{caption, m_url, m_open, m_state})
        top->addWidget(widget);
    auto *bottom = new QHBoxLayout;
    bottom->addWidget(m_message, 1);
    bottom->addWidget(m_rate);
    bottom->addWidget(m_trade);
    auto *layout = new QVBoxLayout(this);
    layout->addLayout(top);
    layout->addWidget(m_panels, 1);
    layout->addLayout(bottom);
}

void MarketWindow::removePanels()
{
    while (m_panels->count() > 0)
        delete m_panels->widget(0);
}

void MarketWindow::openUrl()
{
    m_trade->setChecked(false);
    removePanels();
    if (m_live) {
        m_live->store().disconnect(this);
        m_live->retire();
    }
    m_live = new LiveMarket(QUrl(m_url->text().trimmed()), m_prefix, this);
    connect(m_live, &LiveMarket::said, this, &MarketWindow::say);
    connect(&m_live->store(), &kv::Store::stateChanged, this, &MarketWindow::showState);

    auto *account = new AccountPanel(*m_live);
    auto *listings = new ListingsPanel(*m_live);
    connect(account, &AccountPanel::userChosen, listings, &ListingsPanel::setUser);
    m_panels->addWidget(account);
    m_panels->addWidget(listings);
    m_panels->setSizes({1000, 2200});
    setTrading(false);
    showState();
}

void MarketWindow::showState()
{
    switch (m_live->store().state()) {
    case kv::State::Ready: setColouredText(*m_state, tr("● Connected"), good); break;
    case kv::State::Connecting: setColouredText(*m_state, tr("● Connecting…"), waiting); break;
    case kv::State::Reconnecting: setColouredText(*m_state, tr("● Reconnecting…"), waiting); break;
    default: setColouredText(*m_state, tr("● Not open"), bad);
    }
    if (const std::optional<kv::Error> error = m_live->store().lastError())
        m_live->announce(*error);
    else
        say({}, false);
}

void MarketWindow::say(const QString &text, bool isTrouble)
{
    setColouredText(*m_message, text, isTrouble ? bad : palette().color(QPalette::WindowText));
}

void MarketWindow::setTrading(bool trading)
{
    m_trade->setText(trading ? tr("Stop &traders") : tr("Start &traders"));
    m_rate->clear();
    m_rateTimer.stop();
    if (trading) {
        m_rateTimer.start(500ms);
        m_sinceRate.start();
        m_tradesAtRate = tradesOf(m_live->simulation());
    }
    m_live->setTrading(trading).then(m_live,
                                     [this, live = m_live](const kv::Result<void> &started) {
                                         if (!started.ok() && live == m_live) {
                                             m_trade->setChecked(false);
                                             m_live->announce(started.error());
                                         }
                                     });
}

void MarketWindow::showRate()
{
    const qint64 trades = tradesOf(m_live->simulation());
    const qint64 made = trades - std::exchange(m_tradesAtRate, trades);
    m_rate->setText(
        tr("%L1 trades a second").arg(made * 1000 / std::max<qint64>(m_sinceRate.restart(), 1)));
}

} // namespace market::gui
