"""What the words in column names and statuses mean. These are the only tables of them."""

import functools
import re
import unicodedata
from collections.abc import Container

_WORDS = {
    # events and ends of a trip
    "request": "request requested req rq book booked booking create created creation call called placed placement "
    "submit submitted hail ordered received entry entered opened crt ctime 建立 下单 发单 创建 呼叫 叫车 请求 发起 "
    "来电 bestellung bestell bestellt anfrage buchung buchungs gebucht erstellt eingang demande solicitud solicitado "
    "solicitacao creado creacion criado criacao cree llamada richiesta peticion 접수 受付 создан создания",
    "due": "due scheduled schedule sched reserved reservation appoint appointment rsv planned prebook prebooked "
    "preorder desired wanted for window 预约 预订 预定 用车 计划 termin geplant geplante vorbestellung vorbestellt "
    "wunsch soll programada programado agendado agendada agendamento prevue prevu reserva prenotazione required 예약 "
    "予约 предзаказ",
    "accept": "accept accepted acceptance acceptation acc grab grabbed strive answer answered 接单 应答 抢单 annahme "
    "angenommen aceptado aceptacion aceite aceito accepte acceptee ack acknowledged",
    "match": "match matched matching assign assigned assignment asgn allocate allocated allocation 匹配 指派 "
    "zugewiesen zuweisung vermittelt vermittlung asignado asignacion attribution assegnata alloc distribute 배차 配车 "
    "назначен",
    "dispatch": "dispatch dispatched despatched confirmed 派单 派车 派遣 despacho despatch",
    "cancel": "cancel cancelled canceled cancellation cancellations cancelation cncl cxl abandoned 取消 storno "
    "storniert stornierung cancelado cancelada cancelacion cancelamento annule annulee annulation anulacion canx 취소 "
    "キャンセル отмены",
    "pickup": "pickup pick pu picked board boarding boarded onboard pob geton 上车 上客 接客 abhol abholung abholort "
    "einstieg recogida embarque prise bordo 乗车 実车 迎车 迎え",
    "dropoff": "dropoff drop dropped do alight alighting getoff delivery delivered 下车 下客 送达 ausstieg "
    "desembarque depose alighted setdown 降车 送り",
    "start": "start first started starting begin began beginning depart departure departed dep login logon signin "
    "signon 开始 出发 出发地 起始 上线 上班 出车 签到 登录 abfahrt abfahrts beginn anmeldung inicio salida entrada "
    "debut iniciado inizio 출발 시작 начало",
    "end": "end ended ending finish finished stop until till logout logoff signout signoff 结束 下线 下班 收车 签退 "
    "登出 ende bis abmeldung fin fim termino 종료",
    "complete": "complete completed completion clear cleared 完成 完单 abgeschlossen finalizado terminado "
    "finalizacion 완료 завершения",
    "close": "close closed 关闭 закрыт",
    "online": "online",
    "offline": "offline",
    "arrival": "arrive arrived arrival arr reached scene onsite 到达 抵达 就位 到位 ankunft ankunfts llegada chegada "
    "arrivee llego arrivo reach 도착 现着",
    "origin": "origin orig ori from source src sender 起点 始发 始发地 起 von origen origem origine partenza",
    "destination": "destination dest dst to target 终点 目的地 目的 终 ziel nach destino назначения",
    "o": "o",
    "d": "d",
    # what a column holds
    "time": "time datetime timestamp stamp dt ts tm dtm dttm epoch unix unixtime when 时间 时刻 时间戳 zeit uhrzeit "
    "zeitpunkt heure hora horario 시간 시각 일시 日时 время",
    "date": "date dat 日期 datum fecha data 일자 дата",
    "day": "day days 日 天 tag dia",
    "month": "month 月 月份 monat mes mois",
    "year": "year 年 年份 jahr ano annee",
    "business": "business operating night 营业 业务 betriebs 営业",
    "lat": "lat latitude y 纬度 breite breitengrad latitud 위도 широта",
    "lng": "lng lon long longitude x 经度 経度 lange laenge langengrad laengengrad longitud 경도 долгота",
    "place": "location loc point position pos coordinates coordinate coords coord geom geometry geo wkt place 位置 "
    "坐标 座标 地点 经纬度 ort koordinaten coordenadas",
    "route": "route polyline path trajectory 轨迹",
    "zone": "zone area areas tract district region taz station 区域 小区 网格 站点 zona ward suburb borough postcode "
    "zip",
    "id": "id uid uuid key no number num nbr nr code cd ref reference 编号 号 编码 nummer folio numero pin cod codigo "
    "sn 번호 코드 番号 コード номер",
    "fare": "fare price subtotal 车费 车资 价格 代驾费 fahrpreis preis prix tarif tarifa precio preco 요금 运赁 料金 "
    "стоимость",
    "amount": "amount amt cost revenue income gmv money charge charged value 金额 费用 应付 应收 收入 betrag umsatz "
    "montant importe monto valor importo 流水",
    "paid": "paid 实付 实收",
    "base": "base 基础 起步",
    "fee": "fee 费",
    "actual": "actual real final 实际 最终",
    "total": "total gross grand 总 合计 gesamt brutto",
    "duration": "duration dur elapsed 时长 用时 耗时 工时 dauer fahrzeit fahrtdauer duree duracion duracao "
    "durata tempo tiempo",
    "length": "length",
    "distance": "distance dist 距离 distanz strecke entfernung distancia 거리 пробег",
    "mileage": "mileage 里程",
    "patience": "patience 耐心",
    "wait": "wait waiting 等待 等候 接驾 wartezeit espera attente",
    "quote": "eta quoted quote promised estimated estimate est expected expect predicted estimado 预估 预计",
    "after": "after offset since delay latency",
    "decline": "decline declines declined reject rejects rejected rejection rejections refusals 拒单 拒绝",
    "offer": "offer offers offered attempts notified pinged",
    "count": "count cnt n 次数",
    "status": "status stat state outcome result disposition event action activity 状态 结果 事件 statut etat estado "
    "situacao esito situacion 상태 статус",
    "success": "served success successful fulfilled",
    "failure": "noshow expired timeout unfulfilled unserved",
    "reason": "reason by 原因 方 grund motivo motif",
    "flag": "flag",
    "break": "break breaks pause lunch meal descanso pausa 休息",
    "speed": "speed 速度 车速 时速 geschwindigkeit",
    "limit": "limit max maximum cap budget 上限 限制 最大",
    "group": "group class tier team category type 组 分组 组别 类型 等级 gruppe",
    "name": "name nombre nome nom 姓名 名称",
    # whose it is
    "order": "order job inserted 订单 单 auftrag auftrags commande pedido заказа",
    "trip": "trip ride journey travel travelled traveled tour rental meter drive driving 行程 行驶 fahrt course "
    "trajet viaje corrida corsa 운행 поездки",
    "driver": "driver drivers drv drvr chauffeur courier captain 司机 代驾员 师傅 fahrer conductor motorista chofer "
    "autista 驾驶员 기사 乗务员 водитель",
    "employee": "employee staff personal",
    "vehicle": "taxi cab vehicle veh car medallion plate 车辆 车牌 fahrzeug movil vehiculo matricula",
    "customer": "passenger customer rider user client pax 乘客 客户 用户 kunde kunden cliente",
    # units, zones and systems of coordinates
    "s": "s sec secs second seconds 秒 sekunden",
    "ms": "ms millis milliseconds 毫秒",
    "us": "us micros microseconds",
    "ns": "ns nanos nanoseconds",
    "min": "min mins minute minutes 分钟 minuten minutos",
    "h": "h hr hrs hour hours 小时 stunden std horas heures",
    "km": "km kms kilometer kilometers kilometres 公里 千米",
    "m": "m meters metres metros 米",
    "mi": "mi mile miles millas",
    "kmh": "kmh kph kmph",
    "mph": "mph",
    "cent": "cent cents pence fen minor centavos centimes paise 分",
    "utc": "utc gmt",
    "local": "local 北京 当地 本地 ortszeit",
    "gcj02": "gcj amap gaode autonavi tencent 高德 腾讯 火星 国测局",
    "bd09": "bd baidu 百度",
    "wgs84": "wgs",
    # a name with one of these is about something else
    "other": "tip tips toll tolls tax vat surcharge extra extras discount coupon promo commission updated update upd "
    "mtime modified payment pay payout earnings weekday week address rating rated rate per vendor surge factor "
    "currency model exported export synced sync loaded ingested deleted settled invoice invoiced refund gratuity "
    "birth signup license licence phone app version platform device channel company stars mwst propina pourboire "
    "multiplier emitted gorjeta wage 小费 优惠 支付 结算 更新 修改 导出 注册 地址 评分 评价 电话 手机 trinkgeld 车队 "
    "수수료 결제",
    # and these say nothing
    "": "at on of the in is was has or up off de du da del il la en am um gps deg degrees centroid center centre "
    "available shift session work worked duty home initial init current service billing tpep lpep usd eur cny rmb gbp "
    "czk kc pln zl huf chf brl mxn руб yuan ll 元 是否 点 地 班次 初始 计费 服务 代驾 schicht dienst turno valid "
    "effective stops 지 先",
}
_MEANING = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_AXIS = r"(?=lat|lon|lng)"
_PHRASES = {  # words that mean something only beside others: `slat`, `on_time`, `clock out`
    rf"^(s|on)[\W_]?(?=time|date|duty|{_AXIS})|^(in|on)$": "start",
    rf"^(e|off)[\W_]?(?=time|date|duty|{_AXIS})|^(out|off)$": "end",
    r"(clock|log|(?<!as)sign|check|punch)(g?ed)?[\W_]?(in|on)|time[\W_]?(in|on)$": "start",
    r"(clock|log|sign|check|punch)(g?ed)?[\W_]?(out|off)|time[\W_](out|off)$": "end",
    rf"^p[\W_]?(?=time|date|{_AXIS})|prise.en.charge|on[\W_]?board|(?<![a-z])in[\W_]?car\b": "pickup",
    rf"^f[\W_]?{_AXIS}": "from",
    rf"^t[\W_]?{_AXIS}": "to",
    r"time[\W_]?to(?=[\W_]?[a-z]{3})": "duration after",
    r"(?:(?<=sec)|(?<=secs)|(?<=seconds)|(?<=min)|(?<=mins)|(?<=minutes))[\W_]?to(?=[\W_]?[a-z]{3})": "after",
    r"(begin|start)[\W_]?charge|charge[\W_]?(begin|start)|meter[\W_]?on": "start",
    r"end[\W_]?charge|charge[\W_]?end|meter[\W_]?off": "end",
    r"on[\W_]?site|waiting[\W_]?since|at[\W_]?door|vor[\W_]?ort|on[\W_]?location|sur[\W_]place": "arrival",
    r"no[\W_]?show|timed[\W_]?out|no[\W_]?(driver|car)s?[\W_]?(found|available)": "noshow",
    r"day[\W_]of[\W_](the.)?month": "day",
    r"day[\W_]of[\W_](the.)?week": "weekday",
    r"^gmt_(?=[a-z])|(utc|gmt)\s*[-+]\s*\d[\d:]*": "local",  # gmt_create is local by custom
    r"driver[\W_]?(depart|left)\w*|司机出发|en[\W_]?route|on[\W_]the[\W_]way": "updated",  # the driver sets out
    r"pay(ment)?[\W_]?(amount|amt|money|fee|price|total)|支付(金额|费用)": "paid amount",
    r"lead[\W_]?time|(?<![a-z])lead(?![a-z])|提前": "due after",
    r"km/h": "kmh",
    r"call[\W_]?sign|badge": "driver id",
    r"(?<![a-z])(incl?|including|inkl)[\W_]+(tax(es)?|vat|gst|mwst)|(?<=local.)currency(?![\W_]?code)": "",
    rf"address[\W_]?{_AXIS}": "",
    r"(?:(?<=lat)|(?<=lon)|(?<=lng))_?des$": "destination",
    r"#(?!\d)": "id",
    r"^oid$": "order id",
    r"^(dt)?loaded$": "pickup",
    r"^(invoice|receipt|bill)\.|^payment\.(?=fare)|^assignment\.(?= ?arriv)": "",
    r"(?<![a-z])h3": "cell",
    r"(?<!司机)工号": "employee id",
    r"工号": "id",
    r"(?<=base|flat|trip)[\W_]?rate": "fare",
    r"__[cs]$|\.\$\w+|(?-i:\.[SN]$)": "",  # as Salesforce, MongoDB and DynamoDB end a field's name
    r"(\b[A-Z])?[$€£¥₹]": "amount",
    r"(?<=[a-z][ _])do(?=[ _](?!time|date|dt|ts|tm|lat|lon|lng|loc(?!al)|zone|geo|point)[a-z]{3})": "of",  # Portuguese
}
UNKNOWN = "?"
_PLAINER = str.maketrans(  # traditional characters, as the simplified ones of these tables
    "ł運賃現單發創車請來電預約訂計劃應搶達開線簽錄結關終點時間營業緯經標軌跡區網編號碼費價駕額實礎際總長離裡絕數狀態組別類級稱駛機員師輛戶鐘當優惠算評無務測試敗銷閒聽資",
    "l运赁现单发创车请来电预约订计划应抢达开线签录结关终点时间营业纬经标轨迹区网编号码费价驾额实础际总长离里绝数状态组别类级称驶机员师辆户钟当优惠算评无务测试败销闲听资",
)

_STATUS_WORDS = {
    "served": r"\b(complet|finish|done|success|served|fulfil|deliver|drop ?(ped )?off|paid|unpaid|settled|ended|ok\b|"
    r"performed|rated|cleared|invoiced|fare split|in progress|on ?trip|ongoing|abgeschlossen|beendet|erledigt|"
    r"durchgefuhrt|gefahren|abgerechnet|termin(e|ad)|effectu|finaliz|conclu|realizad|selesai)|"
    r"完成|完单|结束|支付|评价|结算|送达|完了|완료",
    "cancelled": r"cancel|\b(abandon|abort|not? ?show|no ?job|withdr|no ?fare|void|cxl|canx|cnx|storn|ann?ul|"
    r"abgebrochen|fehlfahrt|dibatalkan|batal)|取消|撤单|销单|消单|爽约|キャンセル|취소",
    "timed_out": r"\b(expir|laps|timed? ?out|un(ful)?fil|unserved|unmatched|unassigned|unanswered|unallocated|"
    r"uncovered|no ?(available )?(car|cab|driver|taxi|vehicle|supply|match|answer|response|cover)|not ?(found|served|"
    r"fulfilled|matched|assigned|allocated|accepted|covered)|unavailable|denied|refused|reject|declin|fail|missed|"
    r"na?o atendid|"
    r"kein|nicht vermittelt|abgelaufen|sin (conductor|chofer|taxi|movil)|sem motorista|tiempo agotado|scadut|aucun|"
    r"sans chauffeur)|超时|逾时|无人|未接|未应答|无应答|无司机|无车|流单|失败",
    "matched": r"(after|post) ?(driver )?(dispatch|match|assign|accept|alloc|arriv)|not? ?show|no ?job|"
    r"by (the )?driver|(?<!no )driver (cancel|assigned)|cancel\w* (driver|en ?route|on arrival)|司机取消|(接单|派单|"
    r"到达)后|爽约",
    "ignored": r"^(test|duplicate|dummy)\b|测试",
    "online": r"\b(on ?line|open|avail|idle|free|vacant|busy|occupied|hired|on ?(a )?(trip|job|duty|shift|ride)|"
    r"in ?(trip|ride|service)|en ?route|pick(ing)? ?up|dispatch|assigned|accepted|arriv|driving|waiting|engaged|"
    r"with (client|customer|passenger|rider)|active|(log|sign|clock|check)(g?ed)? ?(in|on)|start|confirmed|scheduled|"
    r"complet|worked|present|approved|frei|besetzt|angemeldet|disponible|ocupado|conectado|libre)|^(on|in)$|上线|在线|"
    r"空闲|听单|服务|接驾|忙碌|出车|上班|行程|签到|正常",
    "offline": r"\b(off ?(line|duty|shift)|(log|sign|clock|check)(g?ed)? ?(out|off)|unavail|not avail|inactive|break|"
    r"pause|away|rest|absent|sick|leave|holiday|vacation|cancel|no ?show|abgemeldet|krank|urlaub|desconectado)|"
    r"^(off|out|(shift )?end( shift)?|day off)$|下线|离线|收车|下班|休息|小休|请假|签退",
}
_NEGATED = r"\b(not|non|no|un|nicht) ?(?=cancel|storn)\w+|未取消"
_UNFINISHED = r"\b((can)?not|non|no|nao|nicht|in|un|(unable|failed) to) ?"
_UNFINISHED += r"(complet|finish|success|deliver|conclu|finaliz|realiz|termin)\w*|未完成"
_ABOUT_PAYMENT = r"(payment|pay|charge|card) (fail|declin|reject)\w*|支付失败|支付超时"
_BY_NOBODY = r"(system|auto\w*) ?cancel\w*|cancel\w* (by )?(system|auto\w*)|(系统|自动)取消"  # often a time-out
_BACK = r"(break|pause|rest) ?(end|over|stop|finish|beend)\w*|(end\w*|back|return\w*)( of| from)? (break|pause|rest)|"
_BACK += "(休息|小休)结束|结束(休息|小休)"
_REWORDED = {_NEGATED: "served", _ABOUT_PAYMENT: "unpaid", "not (served|fulfil)": "unfulfil"}
_REWORDED |= {_UNFINISHED: "?", _BY_NOBODY: "?", _BACK: "online"}
BOOKING = r"(?i)sched|reserv|advance|pre.?(book|order)|later|vorbest|termin\b|program|agend|[预預予][约約订訂]"
_YES, _NO = r"1|true|t|yes|y|x|是|ja|si|sim|oui|wahr", r"0|false|f|no|n|否|nein|nao|non|falsch|-"


@functools.lru_cache(maxsize=4096)
def meanings(name: str) -> frozenset[str]:
    """What the words of a name mean, in any case or style. A word not in the table gives UNKNOWN."""
    plain = _unaccented(name[:100])
    for phrase, word in _PHRASES.items():
        plain = re.sub(phrase, f" {word} ", plain, flags=re.IGNORECASE)
    words = list[str]()
    for run in re.findall(r"[^\W\d_]+", re.sub(r"(?<=\w)[eE][567]\b|(?<=[a-z])'s|\b[dl]['’]", "", plain)):
        # Odd capitals, as in LATitude, cut a word in the wrong places: the whole of it may still spell out.
        readings = [word for token in _TOKEN.findall(run) for word in _split(token.lower())], _split(run.lower())
        words += min(readings, key=lambda words: not all(word in _MEANING for word in words))
    return frozenset(_MEANING.get(word, UNKNOWN) for word in words) - {""}


def unit_of(text: str, units: Container[str]) -> str | None:
    """The one of `units` that a name, or the text after a number, states."""
    said = meanings(text)
    if "min" in units:
        said |= {"min"} if said & {"m", "cent"} else {"day"} if text == "d" else set()  # 分 is a minute too
    said |= {"millionth"} if "us" in said and "micro" in text.lower() else set()
    stated = [unit for unit in said if unit in units]
    return stated[0] if len(stated) == 1 else None


@functools.lru_cache(maxsize=4096)
def status_meanings(text: str) -> frozenset[str]:
    """Each meaning that the words of a status have. `unserved` stands for cancelled or timed out."""
    plain = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _unaccented(text[:200]))).strip().lower()
    for phrase, word in _REWORDED.items():
        plain = re.sub(phrase, word, plain)
    said = {meaning for meaning, words in _STATUS_WORDS.items() if re.search(words, plain)}
    return frozenset(said | {"unserved"} if "?" in plain else said)


def yes_or_no(text: str) -> bool | None:
    plain = _unaccented(text).lower().removesuffix(".0")
    return True if re.fullmatch(_YES, plain) else False if re.fullmatch(_NO, plain) else None


def _unaccented(text: str) -> str:
    parts = unicodedata.normalize("NFKD", text.translate(_PLAINER))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", parts))


@functools.lru_cache(maxsize=4096)
def _split(token: str) -> tuple[str, ...]:
    """Cut run-together words, as in `pulocationid` or `上车点经度`, into the fewest known ones.

    Latin text must be spelt out whole, or `vendor` would hold an `end`. Chinese has no spaces, so there an
    unknown character stands alone.
    """
    if token in _MEANING or len(token) < 2:
        return (token,)
    cuts = []
    for at in range(1, len(token)):
        word, rest = token[:at], _split(token[at:])
        if token.isascii():
            short = (at == 1 and (word not in "od" or rest in (("ms",), ("ns",), ("us",)))) or min(map(len, rest)) == 1
            if not short and all(part in _MEANING for part in (word, *rest)):
                cuts.append((word, *rest))
        elif word in _MEANING or at == 1:
            cuts.append((word, *rest))
    return min(cuts, key=lambda cut: (sum(part not in _MEANING for part in cut), len(cut)), default=(token,))
