// Packing a folder's files into one zip, uncompressed, so that a DICOM series travels as one file.

const MOST_FILES = 0xffff;
const [LOCAL_HEADER, CENTRAL_HEADER, DIRECTORY_END] = [0x04034b50, 0x02014b50, 0x06054b50];
const [VERSION, UTF8_NAMES, FIRST_OF_1980] = [20, 0x800, 0x21];

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let value = byte;
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

function crc32(bytes) {
  let value = -1;
  for (let at = 0; at < bytes.length; at++) value = CRC_TABLE[(value ^ bytes[at]) & 0xff] ^ (value >>> 8);
  return ~value >>> 0;
}

const short = (value) => [value & 0xff, (value >>> 8) & 0xff];
const long = (value) => [...short(value), ...short(value >>> 16)];
const bytesOf = (...fields) => Uint8Array.from(fields.flat());

/** `entries` are `{path, file}`, of under 4 GB in all. */
export async function zipped(entries, name) {
  if (entries.length > MOST_FILES) throw new RangeError(`${name} holds too many files.`);
  const [contents, directory] = [[], []];
  let offset = 0;
  for (const { path, file } of entries) {
    const written = new TextEncoder().encode(path);
    const sum = crc32(new Uint8Array(await file.arrayBuffer()));
    const shared = [
      [VERSION, UTF8_NAMES, 0, 0, FIRST_OF_1980].flatMap(short),
      [sum, file.size, file.size].flatMap(long),
      [written.length, 0].flatMap(short),
    ];
    const header = bytesOf(long(LOCAL_HEADER), ...shared);
    contents.push(header, written, file);
    const place = [[0, 0, 0].flatMap(short), [0, offset].flatMap(long)];
    directory.push(bytesOf(long(CENTRAL_HEADER), short(VERSION), ...shared, ...place), written);
    offset += header.length + written.length + file.size;
  }
  const counts = [0, 0, entries.length, entries.length].flatMap(short);
  const end = bytesOf(long(DIRECTORY_END), counts, long(new Blob(directory).size), long(offset), short(0));
  return new File([...contents, ...directory, end], name);
}
