// Renders pages at a steady rate, for the README's pictures.
const zlib = require("zlib");

const stock = JSON.stringify(Array.from({ length: 600 }, (_, id) =>
	({ id, name: `Teapot <no. ${id}>`, price: Math.random() * 100 })));

function escapeText(text) {
	return text.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function renderProduct({ name, price }) {
	return `<li>${escapeText(name)} <b>${price.toFixed(2)}</b></li>`;
}

function renderPage() {
	const products = JSON.parse(stock).sort((a, b) => a.price - b.price);

	return zlib.gzipSync(products.map(renderProduct).join("\n"));
}

setInterval(renderPage, 10);
