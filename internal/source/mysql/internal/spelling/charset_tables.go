package spelling

import (
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// controls are the codes that ISO 8859 leaves to control characters.
var controls = countFrom(0x80, 0x9f, 0x80)

// charsets has every character set of MySQL and MariaDB. A test compares each code of each with the servers.
var charsets = map[string]charset{
	"binary":  {size: 1},
	"utf8mb3": {size: 3},
	"utf8mb4": {size: 4},
	"ucs2":    {size: 2, spell: wide{unit: 2, read: bigEndian}.spell},
	"utf16":   {size: 4, spell: wide{unit: 2, read: bigEndian, pairs: true}.spell},
	"utf16le": {size: 4, spell: wide{unit: 2, read: littleEndian, pairs: true}.spell},
	"utf32":   {size: 4, spell: wide{unit: 4, read: bigEndian}.spell},

	"ascii":  singleByte(charmap.ISO8859_1, unknown(0x80, 0xff)),
	"cp1250": singleByte(charmap.Windows1250),
	"cp1251": singleByte(charmap.Windows1251),
	"cp1256": singleByte(charmap.Windows1256,
		unknown(0x8a, 0x8a), unknown(0x8f, 0x8f), unknown(0x98, 0x98), unknown(0x9a, 0x9a),
		unknown(0x9f, 0x9f), unknown(0xaa, 0xaa), unknown(0xc0, 0xc0), unknown(0xff, 0xff)),
	"cp1257": singleByte(charmap.Windows1257),
	"cp850":  singleByte(charmap.CodePage850),
	"cp852":  singleByte(charmap.CodePage852),
	"cp866":  singleByte(charmap.CodePage866, are(0xfc, "ⁿ²")),
	"greek":  singleByte(charmap.ISO8859_7, controls, are(0xa1, "\u02bd\u02bc"), unknown(0xa4, 0xa5), unknown(0xaa, 0xaa)),
	"hebrew": singleByte(charmap.ISO8859_8, controls, are(0xaf, "\u203e")),
	"koi8r":  singleByte(charmap.KOI8R),
	"koi8u":  singleByte(charmap.KOI8U, are(0x95, "•"), are(0xae, "╝"), are(0xbe, "╬")),
	"latin1": singleByte(charmap.Windows1252,
		are(0x81, "\u0081"), are(0x8d, "\u008d"), are(0x8f, "\u008f\u0090"), are(0x9d, "\u009d")),
	"latin2":   singleByte(charmap.ISO8859_2, controls),
	"latin5":   singleByte(charmap.ISO8859_9),
	"latin7":   singleByte(charmap.ISO8859_13, controls),
	"macroman": singleByte(charmap.Macintosh),
	"tis620":   singleByte(charmap.Windows874, controls, unknown(0xa0, 0xa0)),

	// x/text lacks these, so each is written as its difference from a relative.
	"armscii8": singleByte(charmap.ISO8859_1,
		are(0xa1, "❁§։)(»«—.՝,-՟…՜՛՞ԱաԲբԳգԴդԵեԶզԷէԸըԹթԺժԻիԼլԽխԾծԿկՀ"),
		are(0xd1, "հՁձՂղՃճՄմՅյՆնՇշՈոՉչՊպՋջՌռՍսՎվՏտՐրՑցՒւՓփՔքՕօՖֆ’'"),
	),
	"dec8": singleByte(charmap.ISO8859_1,
		unknown(0xa4, 0xa4), unknown(0xa6, 0xa6), are(0xa8, "¤"), unknown(0xac, 0xaf), unknown(0xb4, 0xb4),
		unknown(0xb8, 0xb8), unknown(0xbe, 0xbe), unknown(0xd0, 0xd0), are(0xd7, "Œ"), are(0xdd, "Ÿ"),
		unknown(0xde, 0xde), unknown(0xf0, 0xf0), are(0xf7, "œ"), are(0xfd, "ÿ"), unknown(0xfe, 0xff)),
	"geostd8": singleByte(charmap.Windows1252,
		unknown(0x83, 0x83), unknown(0x88, 0x88), unknown(0x8a, 0x8a), unknown(0x8c, 0x8e), unknown(0x98, 0x9a),
		unknown(0x9c, 0x9f), are(0xc0, "აბგდევზჱთიკლმნჲოპჟრსტჳუფქღყშჩცძწჭხჴჯჰჵ"),
		unknown(0xe6, 0xfc), are(0xfd, "№"), unknown(0xfe, 0xff)),
	"hp8": singleByte(charmap.ISO8859_1,
		are(0xa1, "ÀÂÈÊËÎÏ´ˋˆ¨˜ÙÛ₤¯Ýý°ÇçÑñ¡¿¤£¥§ƒ¢âêôûáéóúàèòùäëöüÅ"),
		are(0xd1, "îØÆåíøæÄìÖÜÉïßÔÁÃãÐðÍÌÓÒÕõŠšÚŸÿÞþ·µ¶¾—¼½ªº«■»±"),
		unknown(0xff, 0xff)),
	"keybcs2": singleByte(charmap.CodePage437, are(0x80, "ČüéďäĎŤčěĚĹÍľĺÄÁÉžŽôöÓůÚýÖÜŠĽÝŘťáíóúňŇŮÔšřŕŔ")),
	"macce": singleByte(charmap.Macintosh,
		are(0x80, "ÄĀāÉĄÖÜáąČäčĆćéŹźĎíďĒēĖóėôöõúĚěü†°Ę£§•¶ß®©™ę¨≠ģĮ"),
		are(0xb0, "įĪ≤≥īĶ∂∑łĻļĽľĹĺŅņŃ¬√ńŇ∆«»…\u00a0ňŐÕőŌ–—“”‘’÷◊ōŔŕŘ‹›řŖ"),
		are(0xe0, "ŗŠ‚„šŚśÁŤťÍŽžŪÓÔūŮÚůŰűŲųÝýķŻŁżĢˇ"),
	),
	"swe7": singleByte(charmap.ISO8859_1, are(0x40, "É"), are(0x5b, "ÄÖÅÜ"), are(0x60, "é"), are(0x7b, "äöåü"), unknown(0x7f, 0xff)),

	"big5": multiByte(2, traditionalchinese.Big5, doubleWidth,
		unknown(0x8100, 0xa0ff), are(0xa145, "\u2022"), are(0xa14e, "\uff64"), unknown(0xa15a, 0xa15a),
		are(0xa1c2, "\u203e"), unknown(0xa1c3, 0xa1c3), unknown(0xa1c5, 0xa1c5), are(0xa1e3, "\u223c"), are(0xa1f2, "♁☉"),
		unknown(0xa1fe, 0xa240), are(0xa241, "\uff0f\uff3c"), are(0xa244, "¥"), are(0xa246, "¢£"),
		unknown(0xa2cc, 0xa2cc), unknown(0xa2ce, 0xa2ce), unknown(0xa3c0, 0xa3e1),
		are(0xc6a1, "ヾゝゞ々"), countFrom(0xc6a5, 0xc6f7, 'ぁ'), countFrom(0xc6f8, 0xc6fe, 'ァ'),
		countFrom(0xc740, 0xc77e, 'エ'), countFrom(0xc7a1, 0xc7b0, 'ョ'),
		are(0xc7b1, "ДЕЁЖЗИЙКЛМУФХЦЧШЩЪЫЬЭЮЯабвгдеёжзийклмнопрстуфхцчшщъыьэюя"),
		countFrom(0xc7e9, 0xc7f2, '①'), countFrom(0xc7f3, 0xc7fc, '⑴'), unknown(0xc7fd, 0xc8fe), unknown(0xf9dd, 0xfefe)),
	"euckr": multiByte(2, korean.EUCKR, doubleWidth),
	"gb2312": multiByte(2, simplifiedchinese.GBK, eucWidth,
		are(0xa1a4, "\u30fb"), are(0xa1aa, "\u2015"), unknown(0xa2a1, 0xa2aa), unknown(0xa2e3, 0xa2e3),
		unknown(0xa6e0, 0xa6f5), unknown(0xa8bb, 0xa8c0)),
	"gbk": multiByte(2, simplifiedchinese.GBK, doubleWidth,
		unknown(0xa2e3, 0xa2e3), unknown(0xa3a0, 0xa3a0), unknown(0xa8bf, 0xa8bf), unknown(0xa989, 0xa995), unknown(0xfe50, 0xfe9f)),
	"gb18030": multiByte(4, simplifiedchinese.GB18030, gb18030Width,
		are(0xa3a0, "\ue5e5"), are(0xa8bc, "ḿ"), are(0x8135f437, "\ue7c7")),
	"cp932": multiByte(2, japanese.ShiftJIS, shiftJISWidth),
	"sjis": multiByte(2, japanese.ShiftJIS, shiftJISWidth,
		are(0x815f, "\\\u301c\u2016"), are(0x817c, "\u2212"), are(0x8191, "¢£"), are(0x81ca, "¬"),
		unknown(0x8740, 0x879c), unknown(0xed40, 0xfc4b)),
	"eucjpms": multiByte(3, japanese.EUCJP, eucJPWidth, unknown(0xf5a1, 0xfefe), are(0x8fa2c3, "\uffe4"),
		are(0x8ff3f3, "ⅰⅱⅲⅳⅴⅵⅶⅷⅸⅹⅠⅡ"),
		are(0x8ff4a1, "ⅢⅣⅤⅥⅦⅧⅨⅩ\uff07\uff02㈱№℡炻仼僴凬匇匤\ufa0e咊坙\ufa0f\ufa10增寬峵嵓\ufa11德悅愠敎昻晥"),
		are(0x8ff4c4, "\ufa12\uf929栁\ufa13\ufa14橫櫢淸淲瀨\ufa15\ufa16甁皂皞\ufa17礰\ufa18\ufa19\ufa1a\ufa1b竧\ufa1c\ufa1d綠緖\ufa1e荢\ufa1f薰"),
		are(0x8ff4e2, "\ufa20\ufa21蠇\ufa22譿賴赶\ufa23\ufa24\ufa25郞\ufa26鄕\ufa27\ufa28閒\uf9dc\ufa29霻靍靑\ufa2a\ufa2b\ufa2c馞髙魲\ufa2d黑")),
	"ujis": multiByte(3, japanese.EUCJP, eucJPWidth,
		are(0xa1c0, "\\\u301c\u2016"), are(0xa1dd, "\u2212"), are(0xa1f1, "¢£"), are(0xa2cc, "¬"),
		unknown(0xada1, 0xadfc), unknown(0xf5a1, 0xfefe), are(0x8fa2b7, "~")),
}
